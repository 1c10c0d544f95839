package guard

import (
	"regexp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/storage/volume"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

var (
	deployment            = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	replicaSet            = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	replicationController = schema.GroupKind{Kind: "ReplicationController"}
	endpoints             = schema.GroupKind{Kind: "Endpoints"}
)

// adoption describes the existing objects of one kind that a new object would take over, by owning, mounting or binding
// them. Namespaced ones are looked for in the new object's namespace.
type adoption struct {
	kind    schema.GroupKind
	matches func(*unstructured.Unstructured) bool
}

// adoptionsBy describes all existing objects that an object could take over once it is created. defaultClass is the
// StorageClass of a PVC that names none.
func adoptionsBy(object *unstructured.Unstructured, defaultClass string) []adoption {
	name := regexp.QuoteMeta(object.GetName())
	switch kube.ObjectKind(object) {
	case kube.StatefulSet:
		return adoptionsByStatefulSet(kube.As[appsv1.StatefulSet](object), defaultClass)
	case deployment:
		return []adoption{{replicaSet, orphansSelectedBy(kube.As[appsv1.Deployment](object).Spec.Selector)}}
	case replicaSet, kube.DaemonSet, kube.Job: // all three kinds have their selector in spec.selector
		return []adoption{{kube.Pod, orphansSelectedBy(kube.As[appsv1.ReplicaSet](object).Spec.Selector)}}
	case replicationController:
		spec := kube.As[corev1.ReplicationController](object).Spec
		if len(spec.Selector) == 0 && spec.Template != nil {
			spec.Selector = spec.Template.Labels
		}
		return []adoption{{kube.Pod, orphansSelectedBy(&metav1.LabelSelector{MatchLabels: spec.Selector})}}
	case kube.Pod:
		return ephemeralPVCs(name, &kube.As[corev1.Pod](object).Spec)
	case kube.Service: // deleting a Service also deletes the Endpoints of the same name
		return []adoption{{endpoints, nameMatches(name)}}
	case kube.PVC:
		return []adoption{{kube.PV, bindableBy(kube.As[corev1.PersistentVolumeClaim](object), name, defaultClass)}}
	}
	return nil
}

// adoptionsByStatefulSet describes the pods, PVCs and PVs that a StatefulSet could take over. It covers every ordinal, since
// the StatefulSet may be scaled and its PVCs cleaned up by name.
func adoptionsByStatefulSet(set *appsv1.StatefulSet, defaultClass string) []adoption {
	podName := regexp.QuoteMeta(set.Name) + `-\d+`
	all := append(ephemeralPVCs(podName, &set.Spec.Template.Spec), adoption{kube.Pod, nameMatches(podName)})
	for _, template := range set.Spec.VolumeClaimTemplates {
		template.Namespace = set.Namespace
		pvcName := regexp.QuoteMeta(template.Name) + "-" + podName
		all = append(all, adoption{kube.PVC, nameMatches(pvcName)}, adoption{kube.PV, bindableBy(&template, pvcName, defaultClass)})
	}
	return all
}

// ephemeralPVCs describes the PVCs of a pod's generic ephemeral volumes, which are named after the pod and the volume.
// podName is a regular expression.
func ephemeralPVCs(podName string, spec *corev1.PodSpec) []adoption {
	var all []adoption
	for _, v := range spec.Volumes {
		if v.Ephemeral != nil {
			all = append(all, adoption{kube.PVC, nameMatches(podName + "-" + regexp.QuoteMeta(v.Name))})
		}
	}
	return all
}

func wholeName(expression string) *regexp.Regexp { return regexp.MustCompile("^" + expression + "$") }

func nameMatches(expression string) func(*unstructured.Unstructured) bool {
	pattern := wholeName(expression)
	return func(u *unstructured.Unstructured) bool { return pattern.MatchString(u.GetName()) }
}

// orphansSelectedBy matches the objects that have no controller, and that a workload with the selector would adopt.
func orphansSelectedBy(labelSelector *metav1.LabelSelector) func(*unstructured.Unstructured) bool {
	selector, err := metav1.LabelSelectorAsSelector(labelSelector)
	return func(u *unstructured.Unstructured) bool {
		// The API server refuses a workload whose selector is invalid or empty.
		if err != nil || selector.Empty() {
			return false
		}
		return metav1.GetControllerOf(u) == nil && selector.Matches(labels.Set(u.GetLabels()))
	}
}

// bindableBy matches the PVs that a new PVC could be bound to. pvcName is a regular expression.
func bindableBy(pvc *corev1.PersistentVolumeClaim, pvcName, defaultClass string) func(*unstructured.Unstructured) bool {
	names := wholeName(pvcName)
	if pvc.Spec.StorageClassName == nil {
		pvc.Spec.StorageClassName = &defaultClass
	}
	return func(u *unstructured.Unstructured) bool {
		pv := kube.As[corev1.PersistentVolume](u)
		if pvc.Spec.VolumeName != "" {
			return pvc.Spec.VolumeName == pv.Name
		}
		if reserved := pv.Spec.ClaimRef; reserved != nil {
			// With a UID, the PV belongs to an earlier PVC and is never bound again.
			return reserved.UID == "" && reserved.Namespace == pvc.Namespace && names.MatchString(reserved.Name)
		}
		if isSpareDisk(pv) || !volume.CheckAccessModes(pvc, pv) {
			return false
		}
		pv.Status.Phase = corev1.VolumeAvailable // a PV without a claimRef is about to become Available
		found, _ := volume.FindMatchingVolume(pvc, []*corev1.PersistentVolume{pv}, nil, nil, false, true)
		return found != nil
	}
}

// isSpareDisk reports whether an unbound PV is one that a provisioner, such as the local static provisioner,
// offers empty and wipes after each use.
func isSpareDisk(pv *corev1.PersistentVolume) bool {
	provisioned := pv.Annotations[volume.AnnDynamicallyProvisioned] != ""
	return provisioned && pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
}

// hasOwnershipAnnotations reports whether an object's annotations tell Helm or Argo CD that it belongs to a release.
func hasOwnershipAnnotations(u *unstructured.Unstructured, r Release) bool {
	annotations := u.GetAnnotations()
	if annotations["meta.helm.sh/release-name"] == r.Name && annotations["meta.helm.sh/release-namespace"] == r.Namespace {
		return true
	}
	return r.Application != "" && strings.HasPrefix(annotations[kube.TrackingAnnotation], r.Application+":")
}
