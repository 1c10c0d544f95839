package fix

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// findingFor stands in for a cluster and the checks. A template's text is a list of words, and
// has a fault while its first word is not "ok". The edit takes that word off.
func findingFor(file, text string) (f judge.Finding, found bool) {
	word, rest, _ := strings.Cut(text, " ")
	object := record.Ref{Kind: word, Name: filepath.Base(file)}
	f = judge.Finding{Check: "check", Object: object, Severity: judge.Error, Message: word}
	f.ID = judge.ID{Check: f.Check, Object: object}
	f.DestroysData = word == "data"
	if word != "hopeless" {
		f.Edits = []judge.Edit{{File: file, Line: 1, Old: []string{text}, New: []string{rest}}}
	}
	if word == "volume" {
		f.DestroysData = true
		f.KeepingEdits = []judge.Edit{{File: file, Line: 1, Old: []string{text}, New: []string{"ok kept"}}}
	}
	return f, word != "ok"
}

// repairWords runs Repair on such templates. It returns their final texts and the number of trials.
func repairWords(t *testing.T, templates testfiles.Tree, options Options) (result Result, texts map[string]string, trials int) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	templates.Write(t, dir)
	t.Chdir(dir)
	run := func(_ context.Context, scenarios []*scenario.Scenario) []report.Scenario {
		trials++
		outcome := report.Scenario{Result: judge.Result{Name: "shop", Dir: "."}}
		for _, file := range slices.Sorted(maps.Keys(templates)) {
			text, isEdited := scenarios[0].Edited[filepath.Join(dir, file)]
			if !isEdited {
				text = templates[file]
			}
			if f, found := findingFor(file, strings.TrimSpace(text)); found {
				outcome.Findings = append(outcome.Findings, f)
			}
		}
		return []report.Scenario{outcome}
	}
	shop := &scenario.Scenario{Name: "shop", Package: scenario.Package{Chart: scenario.Chart{Ref: dir}}}
	options.Run, options.Say = run, t.Logf
	result = Repair(t.Context(), []*scenario.Scenario{shop}, options)
	texts = maps.Clone(templates)
	for _, patch := range result.Patches {
		texts[filepath.Base(patch.File)] = strings.TrimSpace(patch.New)
	}
	return result, texts, trials
}

func TestAllEditsAreTriedAtOnce(t *testing.T) {
	result, texts, trials := repairWords(t, testfiles.Tree{"a": "fault ok", "b": "fault ok", "c": "ok"}, Options{})
	if !maps.Equal(texts, map[string]string{"a": "ok", "b": "ok", "c": "ok"}) || trials != 2 || len(result.Repaired) != 2 {
		t.Errorf("got %q after %d trials, and %q", texts, trials, result.Repaired)
	}
}

func TestAFaultThatAnEditUncoversIsRepairedToo(t *testing.T) {
	result, texts, _ := repairWords(t, testfiles.Tree{"a": "first second third ok"}, Options{})
	if texts["a"] != "ok" || !slices.Equal(result.Repaired, []string{"shop: check first/a"}) {
		t.Errorf("got %q and %q", texts, result.Repaired)
	}
}

func TestOnlyTheChainThatFailsIsTakenBack(t *testing.T) {
	result, texts, _ := repairWords(t, testfiles.Tree{"a": "fault ok", "b": "first second hopeless", "c": "fault ok"}, Options{})
	if !maps.Equal(texts, map[string]string{"a": "ok", "b": "first second hopeless", "c": "ok"}) {
		t.Errorf("got %q", texts)
	}
	const want = "shop: check first/b: its edit was taken back, since it brought up check hopeless/b"
	if len(result.Left) != 1 || !strings.HasPrefix(result.Left[0], want) {
		t.Errorf("left %q, want %q", result.Left, want)
	}
}

func TestDataGoesOnlyWhenAsked(t *testing.T) {
	for _, text := range []string{"data ok", "fault data ok"} {
		result, texts, _ := repairWords(t, testfiles.Tree{"a": text}, Options{})
		if texts["a"] != text || len(result.Left) != 1 || !strings.Contains(result.Left[0], "--destroy-data") {
			t.Errorf("without the flag: got %q, and left %q", texts, result.Left)
		}
		if _, texts, _ = repairWords(t, testfiles.Tree{"a": text}, Options{DestroyData: true}); texts["a"] != "ok" {
			t.Errorf("with the flag: got %q", texts)
		}
	}
}

func TestDataIsDeclaredToStayOnlyWhenAsked(t *testing.T) {
	templates := testfiles.Tree{"a": "volume ok", "b": "data ok"}
	result, texts, _ := repairWords(t, templates, Options{})
	if !maps.Equal(texts, templates) || !strings.Contains(result.Left[0], "--keep-data") {
		t.Errorf("without the flag: got %q, and left %q", texts, result.Left)
	}
	if _, texts, _ = repairWords(t, templates, Options{KeepData: true}); texts["a"] != "ok kept" || texts["b"] != "data ok" {
		t.Errorf("with the flag: got %q", texts)
	}
}

func TestScenariosThatShareAChartAreRepairedTogether(t *testing.T) {
	dir := t.TempDir()
	testfiles.Tree{"a/x": "", "b/x": "", "c/x": ""}.Write(t, dir)
	stackOf := func(name string, charts ...string) *scenario.Scenario {
		s := &scenario.Scenario{Name: name}
		for _, chart := range charts {
			s.Stack = append(s.Stack, scenario.Package{Chart: scenario.Chart{Ref: filepath.Join(dir, chart)}})
		}
		return s
	}
	var got []string
	scenarios := []*scenario.Scenario{stackOf("1", "a"), stackOf("2", "c"), stackOf("3", "b"), stackOf("4", "a", "b")}
	for _, group := range groupByChart(scenarios) {
		names := ""
		for _, s := range group {
			names += s.Name
		}
		got = append(got, names)
	}
	if want := []string{"2", "134"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
