package names

import (
	"slices"
	"strconv"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "long-name",
	Summary: "The chart breaks under the longest release name that Helm allows.",
	Doc: `
The long-name probe installs a release with a name of 53 characters. A Job's or a Service's name, and a label's value, may
have 63, and a CronJob's or a StatefulSet's name 52. It is an error when a pre-delete hook's name exceeds its limit: Helm
creates that hook only at the uninstall, so the release can never be removed. Two names that become one when truncated are
an error too if the install succeeds, since one object then takes the other's place.

An install that fails is a warning, since its user sees that at once and can choose a shorter name. So is a post-delete
hook that fails, except under Argo CD, where the Application stays. Not a fault: a chart that refuses the name with "fail".

To fix it, truncate the release's name before adding the suffix, and not the whole name afterwards.`,
	Run: func(rel *index.Release) []*finding.Draft {
		installed := !index.PhaseFailed(rel.Phase(record.PhaseInstall))
		collisions := truncationCollisions(rel, installed)
		failedOnIt := func(draft *finding.Draft) bool {
			return prose.Mentions(rel.Phase(record.PhaseInstall).Error, "already exists", strconv.Quote(draft.Object.Name))
		}
		if !installed && slices.ContainsFunc(collisions, failedOnIt) {
			for _, draft := range collisions {
				draft.Phase = rel.Phase(record.PhaseInstall) // they are why it failed
			}
			return collisions
		}
		return slices.Concat(collisions, longNameFailures(rel, installed))
	},
})

// The longest names that Kubernetes allows for these kinds.
const (
	maxNameLength = 63
	// maxShortNameLength is for CronJobs and StatefulSets, whose controllers append to the name.
	maxShortNameLength = 52
)

// truncationCollisions finds the objects that get the same name as another once both names are truncated.
func truncationCollisions(rel *index.Release, installed bool) []*finding.Draft {
	var drafts []*finding.Draft
	for _, m := range rel.Manifests.All {
		first := rel.Manifests.Named(rel.Manifests.InstalledRef(m))[0]
		mayBeTruncated := len(m.Name) > kube.MaxReleaseName-3
		// Hooks of different events may share a name on purpose.
		existTogether := m.Hook == nil || first.Hook == nil || m.Hook.On(first.Hook.Events...)
		if m == first || !mayBeTruncated || !existTogether {
			continue
		}
		draft := finding.ForManifest(rel, m)
		draft.Describe("collides", "With a release name of %d characters, two objects get this name once theirs are cut.",
			len(rel.Name))
		if !installed {
			draft.Severity = finding.Warning
		}
		if first.Source.File == m.Source.File {
			draft.AddFact("%s renders it more than once", m.Source.File)
		} else {
			draft.AddFact("both %s and %s render it", first.Source.File, m.Source.File)
		}
		draft.Advise("Truncate the release's name before the suffix is added, with `trunc`, so that the suffix stays.")
		draft.Propose(remedy.ShowObject(m))
		drafts = append(drafts, draft)
	}
	return drafts
}

// longNameFailures returns a draft for an install or an uninstall that failed under the long release name. Both succeeded
// under the ordinary name.
func longNameFailures(rel *index.Release, installed bool) []*finding.Draft {
	var drafts []*finding.Draft
	length := len(rel.Name)
	for _, draft := range analysis.FailedPhases(rel, record.PhaseInstall, record.PhaseUninstall) {
		hookRefused := draft.Hook != nil && draft.Hook.Refusal != nil
		switch {
		case draft.Phase.Name == record.PhaseInstall:
			draft.PrefixMessage("cannot-install", "With a release name of %d characters it cannot be installed.", length)
			draft.Severity = finding.Warning
		case !installed && !hookRefused:
			continue // the uninstall failed only because the install did
		case rel.UninstallBlocked() || rel.Environment.Traits.NeverTimesOut:
			draft.PrefixMessage("cannot-uninstall", "A release with a name of %d characters can never be uninstalled.", length)
		default:
			draft.PrefixMessage("no-cleanup", "A release with a name of %d characters is removed, but its cleanup fails.", length)
			draft.Severity = finding.Warning
		}
		adviseTruncation(rel, draft)
		drafts = append(drafts, draft)
	}
	return drafts
}

func adviseTruncation(rel *index.Release, draft *finding.Draft) {
	m := rel.Manifests.Get(draft.Object)
	if m == nil {
		draft.Advise("Truncate the name that the error is about with `trunc`, before its suffix is added.")
		return
	}
	limit := maxNameLength
	if kind := kube.KindOf(m.Ref); kind == kube.CronJob || kind == kube.StatefulSet {
		limit = maxShortNameLength
	}
	draft.Advise("Truncate the release's name with `trunc` before the suffix is added. "+
		"This name may have %d characters, and a label %d.", limit, maxNameLength)
	// Nothing refers to a Job or a CronJob by name, so only those can be renamed in one place.
	if m.Group == kube.Job.Group && len(m.Name) > limit {
		draft.Propose(remedy.TruncateName(m, limit))
	} else {
		draft.Propose(remedy.ShowOwnName(m))
	}
}
