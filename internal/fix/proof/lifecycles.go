package proof

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// open indexes a lifecycle for its release under test.
func open(lifecycle *record.Recording) *index.Release {
	view := index.ReleaseView(lifecycle, &lifecycle.Release)
	return index.New(view).Open(&view.Release, record.PartyRelease)
}

// Observations are what the lifecycles of the repair probe have shown.
type Observations struct {
	// Failure, if set, keeps the edits from being proved whether or not it is their fault.
	Failure *Harm
	// Losses are the edits' fault unless the unedited chart has them too. Each names its object in the same way in every run.
	Losses []Harm
}

// OfRepairProbe reads the repair probe's lifecycles. removed holds the objects that the edits are to remove at the uninstall.
func OfRepairProbe(recording *record.Recording, removed []record.Ref) (seen Observations) {
	var ordinary *record.Recording
	for _, lifecycle := range recording.Lifecycles() { // each ordinary one comes before its probes
		if lifecycle.Probe == "" {
			ordinary = lifecycle
		}
		if lifecycle.Probe != record.ProbeRepair {
			continue
		}
		release := open(lifecycle)
		if at := slices.IndexFunc(lifecycle.Gaps, func(gap record.Gap) bool { return gap.Blocking }); at >= 0 {
			seen.Failure = harmf("its proof could not be run: %s", prose.Clause(lifecycle.Gaps[at].Message))
			return seen
		}
		if lifecycle.Phase(record.PhaseUpgrade) != nil {
			seen.readUpgrades(release)
		} else if lifecycle.Phase(record.PhaseNeighbour) != nil {
			seen.readNeighbour(release)
			seen.readOtherName(release, open(ordinary), removed)
		}
	}
	return seen
}

func (seen *Observations) lose(format string, args ...any) {
	seen.Losses = append(seen.Losses, *harmf(format, args...))
}

// readUpgrades reads the lifecycle that installed the unedited chart, upgraded twice and uninstalled.
func (seen *Observations) readUpgrades(release *index.Release) {
	var upgrades []record.Phase
	for _, phase := range release.Phases {
		if phase.Name == record.PhaseUpgrade {
			upgrades = append(upgrades, phase)
		}
		if phase.Name == record.PhaseUpgrade && phase.Error != "" {
			seen.Failure = harmf("the upgrade to the edited chart failed: %s", prose.Brief(phase.Error))
			return
		}
	}
	if index.PhaseFailed(release.Phase(record.PhaseUninstall)) {
		seen.lose("the uninstall failed after the upgrade")
	}
	seen.readUpgradeLosses(release, upgrades[0].Start, upgrades[len(upgrades)-1].End)
}

// readUpgradeLosses finds what the release had at the start of the upgrades, and no longer has at their end.
func (seen *Observations) readUpgradeLosses(release *index.Release, start, end time.Time) {
	named := namedByPods(release, func(pod *index.Object) bool {
		return release.Owns(pod) && !pod.BelongsToHook() && pod.Created.At.Before(start)
	})
	for _, o := range release.Objects.All {
		wasInstalled := (release.Owns(o) || o.Party == record.PartyUser) && o.Created.At.Before(start) && !o.EndedBy(start)
		if !wasInstalled || !isPrecious(kube.KindOf(o.Ref)) && !named[o.Ref] {
			continue
		}
		if o.EndedBy(end) {
			seen.lose("the upgrade deleted %s", release.PortableRef(o.Ref))
		}
		for _, difference := range o.Upgraded {
			if o.Is(kube.Secret) && strings.HasPrefix(difference.Field, "data") && difference.Old != "" {
				seen.lose("the upgrade changed %s of %s", difference.Field, release.PortableRef(o.Ref))
			}
		}
	}
}

// namedByPods returns the ServiceAccounts, ConfigMaps, Secrets and PVCs of some of a lifecycle's pods.
func namedByPods(release *index.Release, wanted func(pod *index.Object) bool) map[record.Ref]bool {
	named := map[record.Ref]bool{}
	for _, pod := range release.Objects.OfKind(kube.Pod) {
		if !wanted(pod) {
			continue
		}
		named[pod.ServiceAccount()] = true
		for _, dependency := range kube.PodDependencies(pod.Namespace, pod.PodSpec()) {
			named[dependency.Ref] = true
		}
	}
	return named
}

// readNeighbour finds what the uninstall took from a second release in the same namespace.
func (seen *Observations) readNeighbour(release *index.Release) {
	uninstall := release.Phase(record.PhaseUninstall)
	if uninstall == nil || release.Phase(record.PhaseNeighbour).Error != "" {
		return // the chart cannot be installed twice
	}
	named := namedByPods(release, func(pod *index.Object) bool { return pod.Party == record.PartyNeighbour && !pod.BelongsToHook() })
	for _, o := range release.Objects.All {
		theirs := o.Party == record.PartyNeighbour || named[o.Ref]
		if theirs && o.Deleted.At.After(uninstall.Start) && release.IsActor(o.Deleted.By) {
			seen.lose("the uninstall took %s from a second release", release.PortableRef(o.Ref))
		}
	}
}

// readOtherName checks that the edits work as well under another release name as they did in the ordinary lifecycle.
func (seen *Observations) readOtherName(renamed, ordinary *index.Release, removed []record.Ref) {
	if renamed.Probe != "" && renamed.Chart != ordinary.Chart {
		return // it is an earlier release of a stack
	}
	for _, ref := range removed {
		if stayed := survivorsLike(renamed, ref); len(stayed) > len(survivorsLike(ordinary, ref)) {
			seen.Failure = harmf("under the release name %s, %s stays", renamed.Name, stayed[0].Ref)
		}
	}
	if denied := deniedRequest(renamed); denied != nil && deniedRequest(ordinary) == nil {
		seen.lose("under the release name %s, a request to %s %s is denied", renamed.Name, denied.Verb, denied.Resource)
	}
}

// survivorsLike returns the release's objects of a kind that nothing deleted.
func survivorsLike(release *index.Release, ref record.Ref) []*index.Object {
	return slices.DeleteFunc(slices.Clone(release.Objects.OfKind(kube.KindOf(ref))), func(o *index.Object) bool {
		return !release.Owns(o) || !o.End().IsZero()
	})
}

// deniedRequest returns a request of one of the release's hooks that RBAC refused, or nil.
func deniedRequest(release *index.Release) *record.Request {
	for _, run := range release.Hooks {
		for _, request := range run.Requests() {
			if request.Code == http.StatusForbidden && request.Name != "" {
				return request
			}
		}
	}
	return nil
}

// OfNewRun compares a scenario's lifecycles with the edits and without. It finds a hook
// that the edits have woken and that was only simulated, and data that no longer stays.
func OfNewRun(before, after *record.Recording) (worst *Harm) {
	for _, is := range after.Lifecycles() {
		was := counterpartIn(before, is)
		if was == nil {
			continue
		}
		harm := ofNewLifecycle(was, is)
		if harm != nil && len(is.Settings) > 0 {
			harm.What = variant{settings: SettingsOf(is.Settings)}.condition() + harm.What
		}
		if harm != nil && !harm.DestroysData {
			return harm
		}
		worst = cmp.Or(worst, harm)
	}
	return worst
}

// counterpartIn returns the ordinary lifecycle of a recording that shares the most values with another, and has none that
// the other lacks. A variant's counterpart is a variant. It returns nil for a probe.
func counterpartIn(recording, other *record.Recording) (best *record.Recording) {
	for _, lifecycle := range recording.Lifecycles() {
		fits := other.Settings.Contains(lifecycle.Settings) && (len(lifecycle.Settings) > 0) == (len(other.Settings) > 0)
		if fits && lifecycle.Probe == "" && other.Probe == "" && (best == nil || len(lifecycle.Settings) > len(best.Settings)) {
			best = lifecycle
		}
	}
	return best
}

func ofNewLifecycle(before, after *record.Recording) *Harm {
	earlier, later := index.ReleaseViews(before), index.ReleaseViews(after)
	var lost *Harm
	for _, view := range later {
		at := slices.IndexFunc(earlier, func(other *record.Recording) bool { return other.Release.Name == view.Release.Name })
		if at < 0 {
			continue
		}
		was, is := open(earlier[at]), open(view)
		if harm := newlySimulated(was, is); harm != nil {
			return harm
		}
		if lost == nil {
			lost = lostData(was, is)
		}
	}
	return lost
}

func newlySimulated(was, is *index.Release) *Harm {
	// After a failure the later hooks had no turn. The edit does not rest on those.
	hookFailed := slices.ContainsFunc(was.Hooks, (*index.HookRun).FailedItsPhase)
	endedEarly := hookFailed || index.PhaseFailed(was.Phase(record.PhaseInstall))
	for _, run := range is.Hooks {
		earlierRuns := slices.DeleteFunc(slices.Clone(was.Hooks), func(other *index.HookRun) bool {
			return was.PortableRef(other.Ref) != is.PortableRef(run.Ref)
		})
		ranBefore := slices.ContainsFunc(earlierRuns, func(other *index.HookRun) bool { return len(other.Containers()) > 0 })
		onlyWaited := endedEarly && len(earlierRuns) == 0 && was.Manifests.Get(inNamespaceOf(was, is, run.Ref)) != nil
		if wasSimulated(run) && !ranBefore && !onlyWaited {
			return simulatedHarm(run.Ref)
		}
	}
	return nil
}

// inNamespaceOf returns a reference of one lifecycle as another lifecycle would have it.
func inNamespaceOf(to, from *index.Release, ref record.Ref) record.Ref {
	if ref.Namespace == from.Namespace {
		ref.Namespace = to.Namespace
	}
	return ref
}

func lostData(was, is *index.Release) *Harm {
	stayed := map[record.Ref]bool{}
	for _, o := range was.Objects.All {
		if o.End().IsZero() && o.Party != record.PartyHarness && was.HoldsData(o) {
			stayed[was.PortableRef(o.Ref)] = true
		}
	}
	// After a failed uninstall everything stays, so there only what a pod deletes counts.
	blocked := was.UninstallBlocked()
	for _, o := range is.Objects.All {
		if stayed[is.PortableRef(o.Ref)] && !is.Objects.Latest(o.Ref).End().IsZero() && (!blocked || o.Deleted.By.Pod != "") {
			return harmf("the uninstall now deletes %s, which may hold data", o.Ref).toData()
		}
	}
	return nil
}
