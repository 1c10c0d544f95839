package adopt

import (
	"path/filepath"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestASavedScenarioHasItsSamples(t *testing.T) {
	original := loadOne(t, "../../plan/scenario/testdata/v1", scenario.Overrides{})
	original.Samples.Except = []string{"Backup"}
	const body = `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a"},"spec":{"size":3}}`
	widget := record.Object{
		Ref:    record.Ref{Group: "example.com", Kind: "Widget", Namespace: "test-x7k2q", Name: "a"},
		Sample: &record.Sample{From: record.FromSchema, Body: []byte(body)},
	}
	ran := outcome()
	ran.Recording.Probes = []*record.Recording{{Probe: record.ProbeSamples, Objects: []record.Object{widget, widget}}}
	dir := t.TempDir()
	if err := SaveScenario(filepath.Join(dir, "scenario.yaml"), original, ran, Run{FailOn: judge.Error}); err != nil {
		t.Fatal(err)
	}

	saved := loadOne(t, dir, scenario.Overrides{}).Samples
	equal(t, saved.Except, []string{"Backup"})
	set, err := manifest.Load(dir, saved.Manifests)
	if err != nil || len(set.Docs) != 1 {
		t.Fatalf("%v: %+v", err, set)
	}
	text, _ := set.Docs[0].MarshalJSON()
	equal(t, string(text), body+"\n")
}
