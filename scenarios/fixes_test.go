package scenarios_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	probes "github.com/lifecycle/lifecycle/internal/run/probe"
	"github.com/lifecycle/lifecycle/pkg/assert"
	"github.com/lifecycle/lifecycle/pkg/e2e"
	"github.com/lifecycle/lifecycle/pkg/record"
	"github.com/lifecycle/lifecycle/pkg/scenario"
)

var loadBundled = sync.OnceValues(func() ([]*scenario.Scenario, error) {
	return scenario.Load([]string{"."}, scenario.Overrides{})
})

func bundled(t *testing.T) map[string]*scenario.Scenario {
	all, err := loadBundled()
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]*scenario.Scenario{}
	for _, s := range all {
		byName[s.Name] = s
	}
	return byName
}

func TestEveryCheckAndProbeHasAScenario(t *testing.T) {
	shown := map[string]bool{}
	for _, s := range bundled(t) {
		for _, rule := range s.Policy.Expect {
			shown["check "+rule.Check] = true
			for _, probe := range s.Probes {
				shown["probe "+string(probe)] = true
			}
		}
	}
	for _, check := range assert.Checks() {
		if !shown["check "+check.Name] {
			t.Errorf("no scenario expects %s", check.Name)
		}
	}
	for _, probe := range catalog.Probes {
		runsUnasked := probe.Always || probes.Named(probe.Name).Unasked != nil
		if !shown["probe "+string(probe.Name)] && (!runsUnasked || bundled(t)[probe.Examples[0]+"/bug"] == nil) {
			t.Errorf("no scenario finds a bug with the %s probe", probe.Name)
		}
	}
}

// printedFix holds that the fix printed for a bug is the one that its fixed case
// applies: the case NAME-fixed, or else the folder's "fixed". The printed edits
// are made in a copy of the chart, which must then render what the fixed case
// renders. Where there is no edit, the fixed case must have what the fix quotes.
var printedFix = e2e.Assess("fix", func(t *testing.T, recording *record.Recording, result assert.Result) {
	if len(recording.Policy.Expect) == 0 {
		for _, f := range result.Findings {
			if f.Severity != assert.Note && f.Allowed == "" {
				t.Errorf("a fixed case has the %s %s on %s", f.Severity, f.Check, f.Object)
			}
		}
		return
	}
	all := bundled(t)
	bug, fixed := all[result.Name], all[result.Name+"-fixed"]
	if fixed == nil {
		fixed = all[path.Dir(result.Name)+"/fixed"]
	}
	if bug == nil || fixed == nil {
		t.Fatalf("%s has no fixed case", result.Name)
	}

	folder, edited := filepath.Dir(bug.File), t.TempDir()
	if err := os.CopyFS(edited, os.DirFS(folder)); err != nil {
		t.Fatal(err)
	}
	inCopy := func(file string) string {
		_, rest, _ := strings.Cut(filepath.ToSlash(file)+"/", path.Dir(result.Name)+"/")
		return filepath.Join(edited, rest)
	}
	edits, quoted := printed(t, result, fixed)
	apply(t, inCopy(result.Dir), edits)

	got, want := render(t, bug, inCopy(source(bug))), render(t, fixed, source(fixed))
	if len(edits) > 0 {
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("the printed edits give another chart than %s (-fixed +edited):\n%s", fixed.Name, diff)
		}
		return
	}
	for _, quote := range quoted {
		quote = strings.ReplaceAll(strings.Trim(quote, "`"), "{{ .Release.Name }}", "shop")
		if key, value, isSetting := strings.Cut(quote, "="); isSetting && fmt.Sprint(fixed.Values[key]) == value {
			continue
		}
		has := func(object string) bool { return strings.Contains(object, quote) }
		if slices.ContainsFunc(got, has) || !slices.ContainsFunc(want, has) {
			t.Errorf("the fix says %q, which is not what %s adds", quote, fixed.Name)
		}
	}
})

// printed returns the edits of a bug's findings, and for those without edits the commands that their advice quotes.
func printed(t *testing.T, result assert.Result, fixed *scenario.Scenario) (edits []edit.Edit, quoted []string) {
	for _, f := range result.Findings {
		firstChoice, _, _ := strings.Cut(f.Fix, "That destroys the data.") // what follows is the other choice
		quotes := regexp.MustCompile("`[^`]+`").FindAllString(firstChoice, -1)
		switch {
		case f.Severity != assert.Error && !f.Expected:
		case len(f.Edits) > 0 && f.Edits[0].Line > 0: // a whole new hook is the matter of TestFix
			for _, e := range f.Edits {
				edits = append(edits, edit.Edit(e))
			}
		case f.CausedBy != "", f.Severity != assert.Error:
		case bundled(t)[path.Dir(result.Name)+"/"+f.Code+"-fixed"] != nil: // a case of its own follows this finding's advice
		case f.Probe == record.ProbeOperatorRestart: // the fault is in the operator's program, and not in the chart
		case len(f.Edits) > 0 && rendersAsOrdinary(t, fixed, f.Object):
			// A new chart does better than the hook, which is for the releases that are already installed.
		case len(quotes) == 0:
			t.Errorf("the fix for %s on %s has neither an edit nor a command: %s", f.Check, f.Object, f.Fix)
		default:
			quoted = append(quoted, quotes...)
		}
	}
	return edits, quoted
}

func rendersAsOrdinary(t *testing.T, s *scenario.Scenario, ref record.Ref) bool {
	return slices.ContainsFunc(render(t, s, source(s)), func(object string) bool {
		return strings.Contains(object, "\nkind: "+ref.Kind+"\n") && !strings.Contains(object, "helm.sh/hook")
	})
}

func source(s *scenario.Scenario) string {
	if len(s.Manifests) > 0 {
		return s.Manifests[0]
	}
	return s.Chart.Ref
}

func apply(t *testing.T, dir string, edits []edit.Edit) {
	folder, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = folder.Close() }()
	patches, err := edit.Apply(folder, edits)
	for _, p := range patches {
		err = errors.Join(err, folder.WriteFile(p.File, []byte(p.New), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
}

// render returns the objects that a folder gives with a scenario's values, in one style.
func render(t *testing.T, s *scenario.Scenario, dir string) []string {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var streams []string
	if len(s.Manifests) > 0 {
		built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
		check(err)
		text, err := built.AsYaml()
		check(err)
		streams = []string{string(text)}
	} else {
		chart, err := loader.Load(dir)
		check(err)
		values, err := chartutil.ToRenderValues(chart, s.Values, chartutil.ReleaseOptions{Name: "shop", Namespace: "tenant"}, nil)
		check(err)
		files, err := engine.Render(chart, values)
		check(err)
		streams = slices.Collect(maps.Values(files))
	}
	var objects []string
	for document := range strings.SplitSeq(strings.Join(streams, "\n---\n"), "\n---\n") {
		var object map[string]any
		check(yaml.Unmarshal([]byte(document), &object))
		if object["kind"] == "Secret" {
			delete(object, "data") // generated anew each time
		}
		if object != nil {
			text, err := yaml.Marshal(object)
			check(err)
			objects = append(objects, string(text))
		}
	}
	slices.Sort(objects)
	return objects
}
