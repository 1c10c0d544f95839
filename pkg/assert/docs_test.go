package assert_test

import (
	"flag"
	"os"
	"strings"
	"testing"
	"text/template"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/pkg/assert"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var update = flag.Bool("update", false, "rewrite docs/checks.md")

func TestDocs(t *testing.T) {
	const page = "../../docs/checks.md"
	var want strings.Builder
	if err := template.Must(template.ParseFiles("testdata/checks.md.tmpl")).Execute(&want, assert.Checks()); err != nil {
		t.Fatal(err)
	}
	for _, probe := range record.Probes() {
		if !strings.Contains(want.String(), "\n| `"+string(probe)+"` |") {
			t.Errorf("the table of probes lacks %s", probe)
		}
	}
	if *update {
		if err := os.WriteFile(page, []byte(want.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want.String(), string(got)); diff != "" {
		t.Errorf("docs/checks.md is out of date; run go generate ./pkg/assert (-want +got):\n%s", diff)
	}
}
