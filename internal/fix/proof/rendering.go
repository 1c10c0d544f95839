package proof

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// rendering is what a chart renders under one set of values, without its tests and the files of crds/.
type rendering struct {
	objects []*object
	byRef   map[record.Ref][]*object
	// set has the text of every template, also of those that rendered nothing.
	set  *manifest.Set
	rbac *index.RBAC
}

// object is one rendered object.
type object struct {
	// Ref has the namespace that the object goes to.
	record.Ref
	doc  manifest.Doc
	body json.RawMessage
	// pod is nil unless the object is a workload.
	pod *corev1.PodSpec
}

// namespaces says where objects without a namespace go.
type namespaces struct {
	release string
	// context is where kubectl apply has put them, under the template installer. Only data counts as living there:
	// kubectl deletes nothing that moves, but a workload would start on a new and empty PVC.
	context string
	// clusterScoped holds the kinds that are known to have no namespace.
	clusterScoped map[schema.GroupKind]bool
}

func (n namespaces) of(ref record.Ref) string {
	kind := kube.KindOf(ref)
	switch {
	case n.clusterScoped[kind], kind == kube.ClusterRole, kind == kube.ClusterRoleBinding:
		return ""
	case ref.Namespace != "":
		return ref.Namespace
	case n.context != "" && isPrecious(kind):
		return n.context
	}
	return n.release
}

// isPrecious reports whether no object of a kind may be lost in an upgrade, whatever uses it.
func isPrecious(kind schema.GroupKind) bool {
	return kind == kube.Secret || kube.HoldsData(kind)
}

func newRendering(set *manifest.Set, where namespaces) *rendering {
	r := &rendering{byRef: map[record.Ref][]*object{}, set: set}
	release := record.Release{Namespace: where.release}
	for _, doc := range set.Docs {
		if doc.FromCRDs || isOnlyTest(doc.Hook) {
			continue
		}
		o := &object{Ref: kube.RefOf(doc.Unstructured), doc: doc}
		o.Namespace = where.of(o.Ref)
		if kube.KindOf(o.Ref) != kube.CRD { // those are large, and nothing reads them
			o.body, _ = doc.MarshalJSON() // it was decoded from JSON
			o.pod = kube.PodSpec(o.Ref, o.body)
		}
		r.objects = append(r.objects, o)
		r.byRef[o.Ref] = append(r.byRef[o.Ref], o)
		release.Manifests = append(release.Manifests, record.Manifest{Ref: o.Ref, Namespaced: o.Namespace != "", Body: o.body})
	}
	r.rbac = index.New(&record.Recording{}).Open(&release, record.PartyRelease).RBAC()
	return r
}

func isOnlyTest(hook *record.Hook) bool {
	return hook != nil && !slices.ContainsFunc(hook.Events, func(event string) bool { return !strings.HasPrefix(event, "test") })
}

func (o *object) kind() schema.GroupKind { return kube.KindOf(o.Ref) }
func (o *object) hook() *record.Hook     { return o.doc.Hook }
func (o *object) file() string           { return o.doc.Source.File }

// isInstalled reports whether the object is there between the install and the uninstall.
func (o *object) isInstalled() bool { return o.hook() == nil || kube.OutlastsInstall(o.hook()) }

func (o *object) serviceAccount() record.Ref { return kube.ServiceAccountOf(o.Namespace, o.pod) }

// twinsOf returns the objects that come from the same place in the templates as an object of another rendering of the same chart.
func (r *rendering) twinsOf(other *object) (twins []*object) {
	for _, o := range r.objects {
		if o.doc.Source == other.doc.Source && o.kind() == other.kind() {
			twins = append(twins, o)
		}
	}
	return twins
}

// dependencies returns what a workload's pod cannot do without: its ServiceAccount, the roles
// and bindings of that, and the ConfigMaps, Secrets and PVCs that it names.
func (r *rendering) dependencies(workload *object) []record.Ref {
	needed := []record.Ref{workload.serviceAccount()}
	for _, dependency := range kube.PodDependencies(workload.Namespace, workload.pod) {
		needed = append(needed, dependency.Ref)
	}
	for _, grant := range r.rbac.ByServiceAccount[workload.serviceAccount()] {
		needed = append(needed, grant.Binding, grant.Role)
	}
	slices.SortFunc(needed, kube.CompareRefs)
	return slices.Compact(needed)
}

// leavesPVC reports whether an uninstall would leave a PVC of the release.
func (r *rendering) leavesPVC() bool {
	return slices.ContainsFunc(r.objects, func(o *object) bool {
		if o.kind() == kube.StatefulSet {
			spec := kube.Decode[appsv1.StatefulSet](o.body).Spec
			policy := spec.PersistentVolumeClaimRetentionPolicy
			deleted := policy != nil && policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
			return len(spec.VolumeClaimTemplates) > 0 && !deleted
		}
		return o.kind() == kube.PVC && (o.hook() != nil || kube.Kept(o.doc.GetAnnotations()))
	})
}

// fields returns each scalar of the object as text, by a path such as ".spec.ports[0].port".
func (o *object) fields() map[string]string {
	fields := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, item := range v {
				walk(path+"."+key, item)
			}
		case []any:
			for i, item := range v {
				walk(fmt.Sprintf("%s[%d]", path, i), item)
			}
		case nil:
		default:
			fields[path] = fmt.Sprint(v)
		}
	}
	walk("", o.doc.Object)
	return fields
}
