package released

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/report/format"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func parseJSON(t *testing.T, text string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// lostPaths returns the paths in stored JSON whose values are missing or different in the JSON that is written now.
func lostPaths(path string, stored, now any) (lost []string) {
	switch stored := stored.(type) {
	case map[string]any:
		mapping, _ := now.(map[string]any)
		for key, value := range stored {
			lost = append(lost, lostPaths(path+"."+key, value, mapping[key])...)
		}
	case []any:
		list, _ := now.([]any)
		if len(list) != len(stored) {
			return []string{path}
		}
		for i, item := range stored {
			lost = append(lost, lostPaths(fmt.Sprintf("%s[%d]", path, i), item, list[i])...)
		}
	default:
		if !reflect.DeepEqual(stored, now) {
			return []string{path}
		}
	}
	return lost
}

// isMigrated reports whether reading turns a key into others. Each such migration has a test of its own.
func isMigrated(path string) bool {
	return strings.HasSuffix(path, ".traits.syncs") // see installers_test.go in package catalog
}

func TestReportsAndRecordingsOpenWhole(t *testing.T) {
	for _, archive := range archives {
		dir, loaded := stored(t, archive)
		compare := func(file, written string) {
			original := testfiles.Read(t, filepath.Join(dir, file))
			lost := slices.DeleteFunc(lostPaths("", parseJSON(t, original), parseJSON(t, written)), isMigrated)
			if len(lost) > 0 {
				t.Errorf("%s: reading %s loses %q", archive, file, lost)
			}
		}
		var written strings.Builder
		if err := format.Write(&written, loaded, "json"); err != nil {
			t.Fatal(err)
		}
		compare("report.json", written.String())

		files, _ := filepath.Glob(filepath.Join(dir, "recordings", "*.json"))
		if len(files) == 0 || len(files) != len(loaded.Scenarios) {
			t.Fatalf("%s has %d recordings for %d scenarios", archive, len(files), len(loaded.Scenarios))
		}
		for _, file := range files {
			recording, err := record.Read(strings.NewReader(testfiles.Read(t, file)))
			if err != nil {
				t.Fatal(err)
			}
			written.Reset()
			if err := record.Write(&written, recording); err != nil {
				t.Fatal(err)
			}
			compare(filepath.Join("recordings", filepath.Base(file)), written.String())
		}
	}
}

// matchable lists all of a result that scenario files and baselines can match.
func matchable(result judge.Result) (lines []string) {
	for _, f := range result.Findings {
		lines = append(lines, fmt.Sprintln(f.Severity, f.ID, f.Code, f.Object, f.Release, f.Probe, f.Expected, f.Allowed, f.Message))
	}
	for _, gap := range result.Gaps {
		lines = append(lines, fmt.Sprintln(gap.Kind, gap.Object, gap.Blocking, gap.Allowed, gap.Message))
	}
	slices.Sort(lines)
	return lines
}

func TestStacksAreJudgedAsTheyWere(t *testing.T) {
	_, old := stored(t, stacksArchive)
	for _, s := range old.Scenarios {
		result := judge.Judge(s.Recording, judge.Error)
		if diff := cmp.Diff(matchable(s.Result), matchable(result)); diff != "" {
			t.Errorf("%s (-released +now):\n%s", s.Name, diff)
		}
		want := s.Verdict
		if s.Change != nil && s.Change.Excused {
			want = judge.Fail
		}
		if result.Verdict != want {
			t.Errorf("%s: the verdict was %s, and is %s", s.Name, want, result.Verdict)
		}
	}
}

func TestScenarioFilesMeanWhatTheyDid(t *testing.T) {
	dir, old := stored(t, stacksArchive)
	testfiles.Tree{"scenarios/.git/HEAD": ""}.Write(t, dir)
	scenarios, err := scenario.Load([]string{filepath.Join(dir, "scenarios")}, scenario.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	type entry struct{ Name, Description string }
	var listed, loaded struct{ Scenarios []entry }
	byName := map[string]*scenario.Scenario{}
	for _, s := range scenarios {
		if s.Err != nil {
			t.Fatal(s.Err)
		}
		loaded.Scenarios = append(loaded.Scenarios, entry{s.Name, s.Description})
		byName[s.Name] = s
	}
	if err := json.Unmarshal([]byte(testfiles.Read(t, filepath.Join(dir, "scenarios.json"))), &listed); err != nil {
		t.Fatal(err)
	}
	equal := func(got, want any) {
		t.Helper()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("(-released +now):\n%s", diff)
		}
	}
	equal(loaded, listed)
	for _, s := range old.Scenarios {
		equal(byName[s.Name].Policy, s.Recording.Policy)
	}

	stack := byName["stack-removed-in-wrong-order/bug"]
	equal(filepath.Base(stack.Stack[0].Chart.Ref), "platform")
	equal(stack.Probes, []record.Probe{record.ProbeWrongOrder})
	equal(byName["flux-duplicate-key/bug"].Installer, "flux")
	equal(byName["argocd-delete-hooks-race/bug"].Installer, "argocd")

	var declared []string
	for _, p := range byName["declared"].Packages() {
		declared = append(declared, fmt.Sprint(p.Declared.Installer, " ", p.Release, " ", filepath.Base(p.Chart.Ref), " ", p.Values))
	}
	equal(declared, []string{"flux front _shop map[colour:red]", "argocd back _shop map[]"})

	operated := byName["operated"]
	equal(operated.Release, "store")
	equal(operated.StandIns, []scenario.StandIn{{Kind: "Database", ReleaseAfter: time.Second}})
	steps := operated.AfterInstall
	equal(steps[0].Status["phase"], "Running")
	equal(steps[1], scenario.Step{WaitFor: "Database/store", Condition: "Ready", Field: "status.phase=Running"})
	equal(steps[2].Owner, "Database/store")
	equal(steps[2].Objects[0]["kind"], "Secret")
	equal(steps[3].Fate, record.FateAny)
}
