package standin

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var (
	priorityClass = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	runtimeClass  = schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}
	ingressClass  = schema.GroupKind{Group: "networking.k8s.io", Kind: "IngressClass"}
)

// Classes returns those that a set's objects name and leave to the cluster. A chart that
// makes classes of a kind, or lets a pod make them, answers for the names of that kind.
func Classes(set *manifest.Set) (named []record.Ref) {
	add := func(kind schema.GroupKind, name *string) {
		if name != nil && *name != "" && !provides(set, kind) {
			named = ordered.Add(named, kube.RefTo(kind, "", *name))
		}
	}
	for _, doc := range set.Docs {
		if pod := kube.PodTemplate(doc.Unstructured); pod != nil {
			add(priorityClass, &pod.Spec.PriorityClassName)
			add(runtimeClass, pod.Spec.RuntimeClassName)
			for _, volume := range pod.Spec.Volumes {
				if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
					add(kube.StorageClass, volume.Ephemeral.VolumeClaimTemplate.Spec.StorageClassName)
				}
			}
		}
		var claims []corev1.PersistentVolumeClaim
		switch kube.ObjectKind(doc.Unstructured) {
		case kube.PVC:
			claims = append(claims, *kube.As[corev1.PersistentVolumeClaim](doc.Unstructured))
		case kube.StatefulSet:
			claims = kube.As[appsv1.StatefulSet](doc.Unstructured).Spec.VolumeClaimTemplates
		case schema.GroupKind{Group: ingressClass.Group, Kind: "Ingress"}:
			add(ingressClass, new(kube.Field(doc.Unstructured, "spec", "ingressClassName")))
		}
		for _, claim := range claims {
			add(kube.StorageClass, cmp.Or(claim.Spec.StorageClassName, new(claim.Annotations[corev1.BetaStorageClassAnnotation])))
		}
	}
	return named
}

func provides(set *manifest.Set, kind schema.GroupKind) bool {
	return slices.ContainsFunc(set.Docs, func(doc manifest.Doc) bool {
		own := kube.ObjectKind(doc.Unstructured)
		return own == kind || own == kube.PV && kind == kube.StorageClass || slices.ContainsFunc(rulesIn(doc), func(rule rbacv1.PolicyRule) bool {
			return slices.Contains(rule.Resources, strings.ToLower(kind.Kind)+"es") && slices.Contains(rule.Verbs, "create")
		})
	})
}

// Class returns a stand-in for a class. That of a StorageClass provisions as the default among the others does.
func Class(ref record.Ref, others []unstructured.Unstructured) *unstructured.Unstructured {
	fields := map[schema.GroupKind]map[string]any{
		priorityClass: {"value": int64(0)},
		runtimeClass:  {"handler": "runc"},
		ingressClass:  {"spec": map[string]any{"controller": "lifecycle.test/stand-in"}},
	}[kube.KindOf(ref)]
	for _, other := range others {
		if other.GetAnnotations()["storageclass.kubernetes.io/is-default-class"] == "true" {
			fields = maps.Clone(other.Object)
			delete(fields, "metadata")
		}
	}
	class := &unstructured.Unstructured{Object: fields}
	class.SetGroupVersionKind(kube.KindOf(ref).WithVersion("v1"))
	class.SetName(ref.Name)
	return class
}

// NodeLabels returns those that would let a pod onto a node. The value is nil for a topology's key, where any will do.
func NodeLabels(spec *corev1.PodSpec) map[string]*string {
	wanted := map[string]*string{}
	for _, spread := range spec.TopologySpreadConstraints {
		if spread.WhenUnsatisfiable == corev1.DoNotSchedule {
			wanted[spread.TopologyKey] = nil
		}
	}
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		terms := a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
		for _, term := range terms[:min(1, len(terms))] {
			for _, e := range term.MatchExpressions {
				if e.Operator == corev1.NodeSelectorOpIn || e.Operator == corev1.NodeSelectorOpExists {
					wanted[e.Key] = new(append(slices.Clone(e.Values), "true")[0])
				}
			}
		}
	}
	for key, value := range spec.NodeSelector {
		wanted[key] = &value
	}
	return wanted
}
