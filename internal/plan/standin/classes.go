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
	ingress       = schema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
)

// Classes returns the StorageClasses, PriorityClasses, RuntimeClasses and IngressClasses that a set's objects expect of the
// cluster. It leaves out a kind that the set provides itself, since a missing class of that kind is the chart's own fault.
func Classes(set *manifest.Set) []record.Ref {
	var expected []record.Ref
	for _, doc := range set.Docs {
		for _, class := range classesNamedBy(doc.Unstructured) {
			if class.Name != "" && !providesClasses(set, kube.KindOf(class)) {
				expected = ordered.Add(expected, class)
			}
		}
	}
	return expected
}

// classesNamedBy returns the classes that an object refers to. Where it leaves a class unset, the name is empty.
func classesNamedBy(u *unstructured.Unstructured) []record.Ref {
	var classes []record.Ref
	add := func(kind schema.GroupKind, name *string) {
		if name != nil {
			classes = append(classes, kube.RefTo(kind, "", *name))
		}
	}
	if pod := kube.PodTemplate(u); pod != nil {
		add(priorityClass, &pod.Spec.PriorityClassName)
		add(runtimeClass, pod.Spec.RuntimeClassName)
		for _, volume := range pod.Spec.Volumes {
			if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
				add(kube.StorageClass, volume.Ephemeral.VolumeClaimTemplate.Spec.StorageClassName)
			}
		}
	}
	var pvcs []corev1.PersistentVolumeClaim
	switch kube.ObjectKind(u) {
	case kube.PVC:
		pvcs = append(pvcs, *kube.As[corev1.PersistentVolumeClaim](u))
	case kube.StatefulSet:
		pvcs = kube.As[appsv1.StatefulSet](u).Spec.VolumeClaimTemplates
	case ingress:
		add(ingressClass, new(kube.Field(u, "spec", "ingressClassName")))
	}
	for _, pvc := range pvcs {
		add(kube.StorageClass, cmp.Or(pvc.Spec.StorageClassName, new(pvc.Annotations[corev1.BetaStorageClassAnnotation])))
	}
	return classes
}

// providesClasses reports whether a set has a class of a kind, or a role that allows creating one.
// A PersistentVolume counts as a StorageClass, because a PVC can bind to it without one.
func providesClasses(set *manifest.Set, classKind schema.GroupKind) bool {
	allowsCreating := func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.Resources, strings.ToLower(classKind.Kind)+"es") && slices.Contains(rule.Verbs, "create")
	}
	return slices.ContainsFunc(set.Docs, func(doc manifest.Doc) bool {
		kind := kube.ObjectKind(doc.Unstructured)
		replacesStorageClass := kind == kube.PV && classKind == kube.StorageClass
		return kind == classKind || replacesStorageClass || slices.ContainsFunc(rulesIn(doc), allowsCreating)
	})
}

// Class returns a stand-in for a class. existing are the cluster's classes of the same kind.
// A stand-in StorageClass is a copy of the default one, so that it provisions volumes in the same way.
func Class(ref record.Ref, existing []unstructured.Unstructured) *unstructured.Unstructured {
	fields := map[schema.GroupKind]map[string]any{
		priorityClass: {"value": int64(0)},
		runtimeClass:  {"handler": "runc"},
		ingressClass:  {"spec": map[string]any{"controller": "lifecycle.test/stand-in"}},
	}[kube.KindOf(ref)]
	for _, other := range existing {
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

// NodeLabels returns the labels that a node needs for a pod to be scheduled on it.
// A nil value means that any value will do, as for the key of a topology spread constraint.
func NodeLabels(spec *corev1.PodSpec) map[string]*string {
	labels := map[string]*string{}
	for _, spread := range spec.TopologySpreadConstraints {
		if spread.WhenUnsatisfiable == corev1.DoNotSchedule {
			labels[spread.TopologyKey] = nil
		}
	}
	for _, requirement := range nodeAffinityRequirements(spec.Affinity) {
		if requirement.Operator != corev1.NodeSelectorOpIn && requirement.Operator != corev1.NodeSelectorOpExists {
			continue
		}
		value := "true"
		if len(requirement.Values) > 0 {
			value = requirement.Values[0]
		}
		labels[requirement.Key] = &value
	}
	for key, value := range spec.NodeSelector {
		labels[key] = &value
	}
	return labels
}

// nodeAffinityRequirements returns the first term of a required node affinity. A node has to match only one term.
func nodeAffinityRequirements(affinity *corev1.Affinity) []corev1.NodeSelectorRequirement {
	if affinity == nil || affinity.NodeAffinity == nil {
		return nil
	}
	required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil || len(required.NodeSelectorTerms) == 0 {
		return nil
	}
	return required.NodeSelectorTerms[0].MatchExpressions
}
