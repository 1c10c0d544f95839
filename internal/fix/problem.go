package fix

import (
	"path"
	"reflect"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// problem is an error or a warning of one scenario that no "allow" entry accepts.
type problem struct {
	scenario string
	judge.Finding
	// edits holds the finding's edits, with file paths that are relative to the root of the repository.
	edits []edit.Edit
}

// problemKey identifies a problem across trials.
type problemKey struct {
	scenario string
	finding  judge.Key
}

func isProblem(f judge.Finding) bool { return f.Severity != judge.Note && f.Allowed == "" }

// problemsOf returns the problems of a judged scenario, with each cause before its consequences.
func problemsOf(result judge.Result) (problems []problem) {
	for _, f := range result.Findings {
		if !isProblem(f) {
			continue
		}
		p := problem{scenario: result.Name, Finding: f}
		for _, e := range f.Edits {
			e.File = path.Join(result.Dir, e.File)
			p.edits = append(p.edits, edit.Edit(e))
		}
		problems = append(problems, p)
	}
	return problems
}

// withKeepingEdits returns a copy of the findings, in which the edits that declare that data stays replace those that remove it.
func withKeepingEdits(findings []judge.Finding) []judge.Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		if f := &findings[i]; len(f.KeepingEdits) > 0 {
			f.Edits, f.DestroysData, f.Withheld = f.KeepingEdits, false, ""
		}
	}
	return findings
}

func (p problem) key() problemKey { return problemKey{p.scenario, p.Key()} }

func (p problem) String() string {
	if p.Release != "" {
		return p.Check + " " + p.Object.String() + " of " + p.Release
	}
	return p.Check + " " + p.Object.String()
}

// whyNotTried returns the reason why a problem's edits must not be tried, or "" if there is none. It looks only at the
// finding, and not at the chart's files.
func (p problem) whyNotTried(options Options) string {
	switch {
	case len(p.KeepingEdits) > 0 && !options.KeepData && !options.DestroyData:
		return "pass --keep-data to declare that its data stays, or --destroy-data to have the uninstall remove it"
	case p.Withheld != "":
		return p.Withheld
	case len(p.edits) == 0:
		return "no edit is known for it; the report says what to change, and where"
	case p.DestroysData && !options.DestroyData:
		return destroysData
	}
	return ""
}

const destroysData = "its fix destroys data; pass --destroy-data if that is meant"

func sameEdits(a, b problem) bool { return reflect.DeepEqual(a.edits, b.edits) }

// groupByEdits groups the problems that have identical edits, such as one fault that was found with several values files.
func groupByEdits(problems []problem) (groups [][]problem) {
	for _, p := range problems {
		if at := slices.IndexFunc(groups, func(group []problem) bool { return sameEdits(group[0], p) }); at >= 0 {
			groups[at] = append(groups[at], p)
		} else {
			groups = append(groups, []problem{p})
		}
	}
	return groups
}

func editsOf(problems []problem) (edits []edit.Edit) {
	for _, p := range problems {
		edits = append(edits, p.edits...)
	}
	return edits
}

func hasKey(problems []problem, key problemKey) bool {
	return slices.ContainsFunc(problems, func(p problem) bool { return p.key() == key })
}

func namesOf(problems []problem) string {
	var names []string
	for _, p := range problems {
		names = ordered.Add(names, p.String())
	}
	return prose.ShortList(names)
}
