package assert

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// view is one lifecycle, indexed so that no check searches the whole recording
// for each thing that it looks at.
type view struct {
	*record.Recording
	// since is when the part that may be judged begins: after what a probe staged.
	since time.Time

	objects    []*object
	byUID      map[string]*object
	lives      map[record.Ref][]*object
	byKind     map[schema.GroupKind][]*object
	manifests  map[record.Ref][]*record.Manifest // by the namespace where they land
	kinds      map[schema.GroupResource]record.Kind
	resources  map[schema.GroupKind]string
	files      map[string][]string
	events     map[string][]*record.Event   // by UID
	requests   map[string][]*record.Request // by the pod's UID
	containers map[string][]container       // by the pod's UID
	hooks      []*hookRun

	// These are worked out when first asked for.
	rbac      func() *rbacIndex
	denials   func() *denialIndex
	survivors func() map[string][]*survivor
	users     func() map[record.Ref][]*record.Manifest
	sweeps    func() []*sweep
	mounters  func() map[record.Ref]*object
}

type container struct {
	*record.Container
	// number counts from 1 in Recording.Containers.
	number int
}

func index(rec *record.Recording) *view {
	v := &view{
		Recording: rec, byUID: map[string]*object{}, lives: map[record.Ref][]*object{},
		byKind: map[schema.GroupKind][]*object{}, manifests: map[record.Ref][]*record.Manifest{},
		kinds: map[schema.GroupResource]record.Kind{}, resources: map[schema.GroupKind]string{}, files: map[string][]string{},
		events: map[string][]*record.Event{}, requests: map[string][]*record.Request{}, containers: map[string][]container{},
	}
	v.since = v.judgedSince()
	for _, k := range rec.Kinds {
		v.kinds[schema.GroupResource{Group: k.Group, Resource: k.Resource}] = k
		v.resources[schema.GroupKind{Group: k.Group, Kind: k.Kind}] = k.Resource
	}
	for _, m := range v.rendered() {
		v.manifests[v.landed(m)] = append(v.manifests[v.landed(m)], m)
	}
	v.indexObjects()
	for i := range rec.Events {
		v.events[rec.Events[i].UID] = append(v.events[rec.Events[i].UID], &rec.Events[i])
	}
	for i := range rec.Requests {
		if r := &rec.Requests[i]; r.By.Pod != "" {
			v.requests[r.By.Pod] = append(v.requests[r.By.Pod], r)
		}
	}
	for i := range rec.Containers {
		c := &rec.Containers[i]
		v.containers[c.Pod] = append(v.containers[c.Pod], container{c, i + 1})
	}
	v.hooks = v.hookRuns()
	v.rbac, v.denials = sync.OnceValue(v.indexRBAC), sync.OnceValue(v.indexDenials)
	v.survivors, v.users, v.sweeps = sync.OnceValue(v.sortSurvivors), sync.OnceValue(v.indexUsers), sync.OnceValue(v.findSweeps)
	v.mounters = sync.OnceValue(v.indexMounters)
	return v
}

func (v *view) judgedSince() time.Time {
	var from record.PhaseName
	switch v.Probe {
	case record.ProbeUpgrade: // what came before is the old chart's doing
		from = record.PhaseUpgrade
	case record.ProbeFailedInstall, record.ProbeRetry, record.ProbeSlowHook, record.ProbeSlowDelete:
		from = record.PhaseUninstall
	default:
		return time.Time{}
	}
	if p := v.Phase(from); p != nil {
		return p.Start
	}
	return v.End
}

func (v *view) indexObjects() {
	for i := range v.Objects {
		o := &object{Object: &v.Objects[i]}
		o.meta = metadata(o.State)
		if o.Party == record.PartyRelease && (o.Parent == "" || o.Created.By.User == record.UserInstaller) {
			o.manifest = v.manifestOf(o)
		}
		v.objects = append(v.objects, o)
		v.byUID[o.UID] = o
		v.lives[o.Ref] = append(v.lives[o.Ref], o)
		v.byKind[kindOf(o.Ref)] = append(v.byKind[kindOf(o.Ref)], o)
	}
	for _, o := range v.objects {
		// Owner references can form a ring, and every walk up a chain must end.
		if parent := v.byUID[o.Parent]; o.Parent != "" && parent != nil && !slices.Contains(parent.chain(), o) {
			o.parent = parent
			parent.children = append(parent.children, o)
		}
	}
}

// manifestOf finds what an object was made from. A chart may render one name
// twice, for different hooks.
func (v *view) manifestOf(o *object) *record.Manifest {
	candidates := v.manifests[o.Ref]
	if len(candidates) == 0 && o.meta.GenerateName != "" {
		ref := o.Ref
		ref.Name = o.meta.GenerateName
		candidates = v.manifests[ref]
	}
	if len(candidates) == 0 {
		return nil
	}
	for _, m := range candidates {
		if len(candidates) == 1 || metadata(m.Body).Annotations[hookAnnotation] == o.meta.Annotations[hookAnnotation] {
			return m
		}
	}
	return candidates[0]
}

// rendered returns the release's manifests, but for tests, which no install creates.
func (v *view) rendered() []*record.Manifest { return renderedOf(&v.Release) }

func renderedOf(release *record.Release) []*record.Manifest {
	var all []*record.Manifest
	for i := range release.Manifests {
		m := &release.Manifests[i]
		if m.Hook == nil || slices.ContainsFunc(m.Hook.Events, func(e string) bool { return !strings.HasPrefix(e, "test") }) {
			all = append(all, m)
		}
	}
	return all
}

// landed returns a manifest's reference with the namespace that it goes to.
func (v *view) landed(m *record.Manifest) record.Ref { return landedIn(&v.Release, m) }

func landedIn(release *record.Release, m *record.Manifest) record.Ref {
	ref := m.Ref
	switch {
	case !m.Namespaced:
		ref.Namespace = ""
	case ref.Namespace != "":
	case release.ContextNamespace != "":
		ref.Namespace = release.ContextNamespace
	default:
		ref.Namespace = release.Namespace
	}
	return ref
}

func (v *view) manifest(ref record.Ref) *record.Manifest {
	if all := v.manifests[ref]; len(all) > 0 {
		return all[0]
	}
	return nil
}

// pod returns the pod that a request or a container names, or nil. In a damaged
// recording the UID may be another kind's.
func (v *view) pod(uid string) *object {
	if o := v.byUID[uid]; uid != "" && o != nil && kindOf(o.Ref) == podKind {
		return o
	}
	return nil
}

// latest returns the last life under a name, or nil.
func (v *view) latest(ref record.Ref) *object {
	var last *object
	for _, o := range v.lives[ref] {
		if last == nil || o.Created.At.After(last.Created.At) {
			last = o
		}
	}
	return last
}

// existed reports whether a name had a life at any moment from one time to another.
func (v *view) existed(ref record.Ref, from, to time.Time) bool {
	return slices.ContainsFunc(v.lives[ref], func(o *object) bool { return !o.Created.At.After(to) && !o.endedBy(from) })
}

// phaseAt returns the phase that had last begun at a time, or nil.
func (v *view) phaseAt(at time.Time) *record.Phase {
	var found *record.Phase
	for i := range v.Phases {
		if !v.Phases[i].Start.After(at) {
			found = &v.Phases[i]
		}
	}
	return found
}

// failed reports whether a phase of the release went wrong by itself.
func failed(p *record.Phase) bool {
	return p != nil && !p.Staged && (p.Error != "" || p.Stop != nil)
}

func (v *view) usesHelm() bool {
	return v.Environment.Installer == "" || v.Environment.Installer == "helm"
}

func (v *view) embedded() bool { return v.Environment.Cluster == "embedded" }

func (v *view) releaseRef() record.Ref {
	return record.Ref{Kind: "Release", Namespace: v.Release.Namespace, Name: v.Release.Name}
}

// resource returns the plural under which an object's kind is served.
func (v *view) resource(ref record.Ref) string {
	if resource, ok := v.resources[kindOf(ref)]; ok {
		return resource
	}
	return strings.ToLower(ref.Kind) + "s"
}

// target returns the object that a request is about.
func (v *view) target(r *record.Request) record.Ref {
	kind := v.kinds[schema.GroupResource{Group: r.Group, Resource: r.Resource}]
	return record.Ref{Group: r.Group, Kind: kind.Kind, Namespace: r.Namespace, Name: r.Name}
}

// written returns the name that the chart's author knows an object by: that of
// the top of its owners, such as a pod's Job.
func (v *view) written(o *object) record.Ref {
	o = o.top()
	if o.manifest != nil {
		return v.landed(o.manifest)
	}
	return o.Ref
}

// who names an actor for a reader.
func (v *view) who(a record.Actor) string {
	if pod := v.pod(a.Pod); pod != nil {
		return v.written(pod).String()
	}
	switch account, ok := kube.Account(a.User); {
	case a.User == record.UserInstaller && v.usesHelm():
		return "Helm"
	case a.User == record.UserInstaller:
		return "the installer"
	case a.User == record.UserHarness:
		return "the scenario"
	case a.User == "":
		return "someone unknown"
	case ok && a.Party == "" && account.Namespace == "kube-system":
		return "the " + account.Name
	case ok:
		return account.String()
	}
	return a.User
}

// decode reads a state or a body. One that is missing or malformed gives zero
// values, in which no check sees a fault.
func decode[T any](raw json.RawMessage) T {
	var value T
	_ = json.Unmarshal(raw, &value)
	return value
}

func metadata(raw json.RawMessage) metav1.ObjectMeta {
	return decode[metav1.PartialObjectMetadata](raw).ObjectMeta
}
