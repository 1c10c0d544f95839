package index

import (
	"net/http"
	"slices"
	"sync"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Release is an indexed lifecycle, seen from the point of view of one of the Helm releases in it.
type Release struct {
	*Lifecycle
	*record.Release
	Manifests *Manifests
	// Hooks are the executions of the release's hooks from Lifecycle.Since on, in order of time.
	Hooks []*HookRun
	// Removed and Added are set for the render of a variant. Removed holds what only the scenario's own values render, and
	// Added what only the variant's do.
	Removed []record.Manifest
	Added   map[record.Ref]bool

	// Each of the following is computed on its first call.

	RBAC    func() *RBAC
	Denials func() *Denials
	// Survivors returns the objects that the uninstall should have removed and did not, grouped by why they survived.
	Survivors func() map[SurvivalReason][]*Survivor
	// UsedBy maps each ServiceAccount, role, binding, ConfigMap, Secret and PVC to the release's workloads that use it.
	UsedBy func() map[record.Ref][]*record.Manifest
	// AllHookQueries returns the requests with which the hooks looked for objects, including requests by name.
	AllHookQueries func() []*HookQuery
	mountingPods   func() map[record.Ref]*Object

	party record.Party
	key   string
}

// Open indexes one of the lifecycle's releases, and links the objects that its installer created to their manifests.
func (l *Lifecycle) Open(release *record.Release, party record.Party) *Release {
	rel := &Release{Lifecycle: l, Release: release, Manifests: ManifestsOf(release), party: party, key: release.Key()}
	for _, o := range l.Objects.All {
		createdByInstaller := o.Parent == "" || o.Created.By.User == record.UserInstaller
		if !rel.Owns(o) || !createdByInstaller {
			continue
		}
		o.Manifest = rel.Manifests.sourceOf(o)
		if o.Manifest != nil {
			o.authoredRef = rel.Manifests.InstalledRef(o.Manifest)
		}
	}
	rel.Hooks = hookRuns(rel)
	rel.RBAC = once(rel, indexRBAC)
	rel.Denials = once(rel, indexDenials)
	rel.Survivors = once(rel, groupSurvivors)
	rel.UsedBy = once(rel, indexUsedBy)
	rel.AllHookQueries = once(rel, findHookQueries)
	rel.mountingPods = once(rel, indexMountingPods)
	return rel
}

func once[T any](rel *Release, build func(*Release) T) func() T {
	return sync.OnceValue(func() T { return build(rel) })
}

// Ref returns a reference for a finding that is about the release as a whole.
func (rel *Release) Ref() record.Ref {
	return record.Ref{Kind: "Release", Namespace: rel.Namespace, Name: rel.Name}
}

// IsOnlyRendered reports whether the release was rendered for a variant's sake, and never installed.
func (rel *Release) IsOnlyRendered() bool { return rel.Start.IsZero() && len(rel.Phases) == 0 }

// WasRemoved reports whether an object is among Removed.
func (rel *Release) WasRemoved(ref record.Ref) bool {
	return slices.ContainsFunc(rel.Removed, func(m record.Manifest) bool { return rel.Manifests.InstalledRef(&m) == ref })
}

// Owns reports whether an object came from the release, directly or through a controller or a pod.
func (rel *Release) Owns(o *Object) bool {
	return rel.IsActor(record.Actor{Party: o.Party, Release: o.Release})
}

// IsActor reports whether an actor is the release's installer or one of the release's pods.
// If the recording does not name the actor's release, the actor's party alone decides.
func (rel *Release) IsActor(actor record.Actor) bool {
	return actor.Party == rel.party && (actor.Release == "" || actor.Release == rel.key)
}

// IsRefusedInstall reports whether a request is the installer's attempt to create or change
// one of the release's objects, and the API server refused it.
func (rel *Release) IsRefusedInstall(r *record.Request) bool {
	byInstaller := r.By.User == record.UserInstaller && rel.IsActor(r.By)
	refused := r.Code >= http.StatusBadRequest && r.Code != http.StatusNotFound
	return byInstaller && refused && r.Verb != "delete"
}

// IsTargetOf reports whether a phase acts on this release. A phase that names no release acts on the one under test.
func (rel *Release) IsTargetOf(phase *record.Phase) bool {
	if phase.Release == "" {
		return rel.party == record.PartyRelease
	}
	return rel.party != record.PartyRelease && phase.Release == rel.Name && phase.Namespace == rel.Namespace
}

// UninstallBlocked reports whether the uninstall never ran, or failed before it removed anything.
func (rel *Release) UninstallBlocked() bool {
	uninstall := rel.Phase(record.PhaseUninstall)
	if uninstall == nil {
		return true
	}
	removedByUninstall := func(o *Object) bool {
		ordinary := o.Manifest != nil && !o.IsHook() && rel.Owns(o)
		return ordinary && o.Deleted.By.User == record.UserInstaller && o.Deleted.At.After(uninstall.Start)
	}
	isPostDelete := func(h *HookRun) bool { return h.Event == "post-delete" }
	return PhaseFailed(uninstall) &&
		!slices.ContainsFunc(rel.Objects.All, removedByUninstall) &&
		!slices.ContainsFunc(rel.Hooks, isPostDelete)
}
