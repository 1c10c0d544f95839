package index

import (
	"sync"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Release is a lifecycle as it concerns one of its releases.
type Release struct {
	*Lifecycle
	*record.Release
	Manifests *Manifests
	// Hooks are the runs that may be judged, in order of time.
	Hooks []*HookRun

	// These are worked out when first asked for.
	RBAC      func() *RBAC
	Denials   func() *Denials
	Survivors func() map[SurvivalReason][]*Survivor
	// Users maps each account, role, binding, ConfigMap, Secret and claim to
	// the release's Jobs and workloads that use it.
	UsedBy      func() map[record.Ref][]*record.Manifest
	HookQueries func() []*HookQuery
	mounters    func() map[record.Ref]*Object

	party record.Party
	key   string
}

// Open indexes one of the lifecycle's releases, and ties its objects to their manifests.
func (l *Lifecycle) Open(release *record.Release, party record.Party) *Release {
	rel := &Release{Lifecycle: l, Release: release, Manifests: ManifestsOf(release), party: party, key: release.Key()}
	for _, o := range l.Objects.All {
		if rel.Owns(o) && (o.Parent == "" || o.Created.By.User == record.UserInstaller) {
			if o.Manifest = rel.Manifests.of(o); o.Manifest != nil {
				o.authored = rel.Manifests.InstalledRef(o.Manifest)
			}
		}
	}
	rel.Hooks = hookRuns(rel)
	rel.RBAC, rel.Denials, rel.Survivors = once(rel, indexRBAC), once(rel, indexDenials), once(rel, sortSurvivors)
	rel.UsedBy, rel.HookQueries, rel.mounters = once(rel, indexUsers), once(rel, findSweeps), once(rel, indexMounters)
	return rel
}

func once[T any](rel *Release, build func(*Release) T) func() T {
	return sync.OnceValue(func() T { return build(rel) })
}

// Ref stands for the release as a whole.
func (rel *Release) Ref() record.Ref {
	return record.Ref{Kind: "Release", Namespace: rel.Namespace, Name: rel.Name}
}

// Owns reports whether an object came from the release.
func (rel *Release) Owns(o *Object) bool {
	return rel.IsActor(record.Actor{Party: o.Party, Release: o.Release})
}

// Acts reports whether an actor is the release's installer or one of its pods.
// Where the release is not known, the party decides.
func (rel *Release) IsActor(a record.Actor) bool {
	return a.Party == rel.party && (a.Release == "" || a.Release == rel.key)
}

// Refused reports whether a request is a write of the release's installer that the API server turned down.
func (rel *Release) IsRefusedInstall(r *record.Request) bool {
	return r.By.User == record.UserInstaller && rel.IsActor(r.By) && r.Code >= 400 && r.Code != 404 && r.Verb != "delete"
}

// Concerns reports whether a phase acts on the release.
func (rel *Release) IsTargetOf(p *record.Phase) bool {
	if p.Release == "" {
		return rel.party == record.PartyRelease
	}
	return rel.party != record.PartyRelease && p.Release == rel.Name && p.Namespace == rel.Namespace
}
