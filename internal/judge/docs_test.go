package judge_test

import (
	"flag"
	"os"
	"strings"
	"testing"
	"text/template"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
)

var update = flag.Bool("update", false, "rewrite docs/checks.md")

func TestDocs(t *testing.T) {
	const page = "../../docs/checks.md"
	var want strings.Builder
	tables := struct {
		Checks []*judge.Check
		Probes []catalog.Probe
	}{judge.Checks(), catalog.Probes}
	if err := template.Must(template.ParseFiles("testdata/checks.md.tmpl")).Execute(&want, tables); err != nil {
		t.Fatal(err)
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
		t.Errorf("docs/checks.md is out of date; run go generate ./internal/judge (-want +got):\n%s", diff)
	}
}
