package judge

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"

	// Each of these packages registers its checks with package checks.
	_ "github.com/lifecycle/lifecycle/internal/judge/checks/hooks"
	_ "github.com/lifecycle/lifecycle/internal/judge/checks/install"
	_ "github.com/lifecycle/lifecycle/internal/judge/checks/leftovers"
	_ "github.com/lifecycle/lifecycle/internal/judge/checks/names"
	_ "github.com/lifecycle/lifecycle/internal/judge/checks/namespaces"
	_ "github.com/lifecycle/lifecycle/internal/judge/checks/rbac"
	_ "github.com/lifecycle/lifecycle/internal/judge/checks/upgrade"
)

// Check finds one sort of fault. It consists of a pure function of a recording, and the documentation for users.
type Check struct {
	Name string
	// Summary is one sentence.
	Summary string
	// Doc is plain paragraphs that also read as Markdown: what the check means,
	// why it matters, what is not a fault, and how to fix it.
	Doc string
	// Codes tell the check's faults apart.
	Codes []string
	// Run judges one lifecycle. It does not look into Recording.Probes.
	Run func(*record.Recording) []Finding
}

// Checks returns every check, causes before their usual consequences.
func Checks() []*Check {
	var all []*Check
	for _, row := range catalog.Checks {
		definition := checks.DefinitionOf(row)
		all = append(all, &Check{
			Name:    definition.Name,
			Summary: definition.Summary,
			Doc:     definition.Doc,
			Codes:   slices.Clone(row.Codes),
			Run:     func(rec *record.Recording) []Finding { return runAlone(row, rec) },
		})
	}
	return all
}

// runAlone runs one check on a recording's release under test, without regard to gaps or policy.
func runAlone(row catalog.Check, rec *record.Recording) []Finding {
	var found []Finding
	for _, draft := range checks.Run(row, indexRelease(index.ReleaseView(rec, &rec.Release))) {
		found = append(found, draft.Finish())
	}
	return found
}

// indexRelease indexes a lifecycle for its release under test.
func indexRelease(rec *record.Recording) *index.Release {
	return index.New(rec).Open(&rec.Release, record.PartyRelease)
}
