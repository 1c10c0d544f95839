package redact

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Each bundled scenario is judged as if its values had held all of these passwords.
const commonPasswords = `postgres admin root password secret changeme test default shop cleanup kubectl delete error
	forbidden release hook data creation violates 1234 123456 app job x`

func TestCommonPasswordsChangeNoFinding(t *testing.T) {
	archive := must(zip.OpenReader("../../../test/released/testdata/bundled-v1.zip"))
	defer func() { _ = archive.Close() }()
	files := must(fs.Glob(archive, "recordings/*.json"))
	if len(files) == 0 {
		t.Fatal("the archive has no recordings")
	}
	for _, file := range files {
		r := must(record.Read(bytes.NewReader(must(fs.ReadFile(archive, file)))))
		want := judge.Judge(r, judge.Error)
		secrets := &Secrets{}
		for password := range strings.FieldsSeq(commonPasswords) {
			secrets.LearnValues(map[string]any{"password": password})
		}
		secrets.Mask(r)
		got := judge.Judge(r, judge.Error)
		if diff := cmp.Diff(asJSON(want), asJSON(got)); diff != "" {
			t.Errorf("%s (-unmasked +masked):\n%s", file, diff)
		}
	}
}
