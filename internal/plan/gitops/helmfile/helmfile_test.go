package helmfile

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestAHelmfileIsKnownByItsContent(t *testing.T) {
	const named = "releases:\n  - chart: ./shop\n    name: shop\n"
	testfiles.Tree{
		"yes/prod.yaml": named, "yes/all.yml": "helmfiles: [a.yaml]", "yes/apps.yaml.gotmpl": "releases:\n{{ range .Values }}",
		"no/stack.yaml": "releases:\n  - {chart: ./shop, release: shop}", "no/scenario.yaml": named, "no/notes.txt": named,
		"no/values.yaml": "repositories: []",
	}.Enter(t)
	paths, _ := filepath.Glob("*/*")
	for _, path := range paths {
		if got := Is(path); got != strings.HasPrefix(path, "yes") {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

func TestHooksAndOptionsAreGaps(t *testing.T) {
	var state helmfileState
	err := yaml.Unmarshal([]byte(`helmDefaults: {takeOwnership: true, force: true, args: []}
releases:
  - name: shop
    force: false
    skipCRDs: true
    hooks: [{events: [prepare, presync, preuninstall], command: ./hook}]
    set: [{name: token, value: "ref+vault://shop#/token"}]
`), &state)
	if err != nil {
		t.Fatal(err)
	}
	want := []record.Gap{
		{Message: `the presync hook of the release shop, which runs "./hook", was not run`, MayFailInstall: true},
		{Message: `the preuninstall hook of the release shop, which runs "./hook", was not run`},
		{Message: "the option takeOwnership of the release shop was not followed", MayFailInstall: true},
		{Message: "the option skipCRDs of the release shop was not followed"},
		{Message: "the value token of the release shop comes from a store of secrets, and was not set", MayFailInstall: true},
	}
	if diff := cmp.Diff(want, state.gapsOf(state.Releases[0]), cmpopts.IgnoreFields(record.Gap{}, "Kind")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAHelmfileNeedsItsProgram(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := Read("helmfile.yaml")
	if err == nil || !strings.HasPrefix(err.Error(), "helmfile.yaml: reading a helmfile takes the helmfile program") {
		t.Errorf("got %v", err)
	}
}
