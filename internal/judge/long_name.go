package judge

import (
	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const longName = "long-name"

var _ = define(definition{
	name:    longName,
	summary: "The chart breaks under the longest release name that Helm allows.",
	doc: `The long-name probe installs a release of 53 characters. A Job's or a Service's name, and a label's value, may have 63, and a CronJob's or a StatefulSet's 52. It is an error when a pre-delete hook's name passes its limit: Helm creates that hook only at the uninstall, so the release can never be removed. Two names that become one when cut are an error too if the install succeeds, since one object then takes the other's place.

An install that fails is a warning, since its user sees that at once and can choose a shorter name. So is a post-delete hook that fails, since the release is gone all the same. Not a fault: a chart that refuses the name with "fail".

To fix it, cut the release's name before adding the suffix, and not the whole afterwards.`,
	run: func(rel *index.Release) (found []*fault) {
		installed := !index.PhaseFailed(rel.Phase(record.PhaseInstall))
		for _, m := range rel.Manifests.All {
			twins := rel.Manifests.Named(rel.Manifests.InstalledRef(m))
			// Hooks of different events may share a name on purpose, and a short one was never cut.
			if twins[0] != m && len(m.Name) > kube.MaxReleaseName-3 && (m.Hook == nil || twins[0].Hook == nil || m.Hook.On(twins[0].Hook.Events...)) {
				f := newFault(rel, rel.Manifests.InstalledRef(m)).is("collides", "With a release name of %d characters, two objects get this name once theirs are cut.", len(rel.Name))
				if f.static = true; !installed {
					f.Severity = Warning
				}
				f.state("both %s and %s render it", twins[0].Source.File, m.Source.File)
				f.remedy(template(rel, m).Place(-1), "Cut the release's name before the suffix is added, with `trunc`, so that the suffix stays.")
				found = append(found, f)
			}
		}
		for _, f := range phaseFaults(rel, record.PhaseInstall, record.PhaseUninstall) {
			if f.phase.Name == record.PhaseUninstall && !installed && (f.hook == nil || f.hook.Refusal == nil) {
				continue // it follows from the install
			}
			switch {
			case f.phase.Name == record.PhaseInstall:
				f.is("cannot-install", "With a release name of %d characters it cannot be installed. %s", len(rel.Name), f.Message).Severity = Warning
			case !rel.UninstallBlocked():
				f.is("no-cleanup", "A release with a name of %d characters is removed, but its cleanup fails. %s", len(rel.Name), f.Message).Severity = Warning
			default:
				f.is("cannot-uninstall", "A release with a name of %d characters can never be uninstalled. %s", len(rel.Name), f.Message)
			}
			shorten(rel, f)
			found = append(found, f)
		}
		return found
	},
})

// shorten cuts the part of an object's name that comes before its suffix.
func shorten(rel *index.Release, f *fault) {
	m := rel.Manifests.Get(f.Object)
	if m == nil {
		f.remedy(edit.Change{}, "Cut the name that the error is about with `trunc`, before its suffix is added.")
		return
	}
	limit := 63
	if kind := kube.KindOf(m.Ref); kind == kube.CronJob || kind == kube.StatefulSet {
		limit = 52
	}
	t := template(rel, m)
	change := t.Place(t.NameLine())
	// Nothing refers to a Job by name, so it alone can be renamed in one place.
	if m.Group == kube.Job.Group && len(m.Name) > limit {
		change = t.TruncateName(limit)
	}
	f.remedy(change, "Keep its name within %d characters, and each label within 63: cut the release's name with `trunc` before the suffix is added.", limit)
}
