package upgrade

import (
	"bytes"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// newPasswordsOnOldVolumes finds the Secrets that came back with new values, for pods that mount a PVC of the first release.
func newPasswordsOnOldVolumes(rel *index.Release) []*finding.Draft {
	if rel.Phase(record.PhaseUninstall) == nil {
		return nil
	}
	var drafts []*finding.Draft
	for _, pod := range podsByLikelihoodOfData(rel) {
		if pod.Party != record.PartyNeighbour {
			continue
		}
		for _, dependency := range kube.PodDependencies(pod.Namespace, pod.PodSpec()) {
			if kube.KindOf(dependency.Ref) != kube.Secret || dependency.PullSecret {
				continue
			}
			secret, keys := regeneratedKeys(rel, dependency.Ref, pod)
			stored := findStoredKeys(rel, pod, dependency.Ref, keys)
			if pvc := oldPVC(rel, stored.pvc, pod); pvc != nil {
				drafts = append(drafts, newPasswordOnOldVolume(rel, secret, stored, pvc, pod))
			}
		}
	}
	return drafts
}

// oldPVC returns the first release's PVC of a name, if that is what a new pod mounts, or else nil.
func oldPVC(rel *index.Release, ref record.Ref, pod *index.Object) *index.Object {
	for _, o := range rel.Objects.AllNamed(ref) {
		if rel.Owns(o) && !o.EndedBy(pod.Created.At) {
			return o
		}
	}
	return nil
}

// regeneratedKeys returns the Secret that a new pod read, and those of its keys that had another value in the first release.
func regeneratedKeys(rel *index.Release, secret record.Ref, pod *index.Object) (current *index.Object, keys []string) {
	var original *index.Object
	for _, o := range rel.Objects.AllNamed(secret) {
		if rel.Owns(o) {
			original = o
		}
		if !o.EndedBy(pod.Created.At) && (current == nil || o.Created.At.Before(current.Created.At)) {
			current = o
		}
	}
	if original == nil || current == nil {
		return nil, nil
	}
	before := kube.Decode[corev1.Secret](original.State)
	// If the Secret was kept and the new release wrote over it, only the manifest still has the first values.
	if original == current && original.Manifest != nil {
		before = kube.Decode[corev1.Secret](original.Manifest.Body)
	}
	after := kube.Decode[corev1.Secret](current.State)
	for _, key := range slices.Sorted(maps.Keys(before.Data)) {
		if value, stillThere := after.Data[key]; stillThere && !isCertificate(before, key) && !bytes.Equal(value, before.Data[key]) {
			keys = append(keys, key)
		}
	}
	return current, keys
}

var existingSecret = regexp.MustCompile(`(?i)^existing.*secret(name)?$`)

// newPasswordOnOldVolume returns a draft that follows from no other finding: whether or not the PVC is meant to stay, this
// is harm of its own.
func newPasswordOnOldVolume(rel *index.Release, secret *index.Object, stored storedKeys, pvc, pod *index.Object) *finding.Draft {
	keys := prose.ShortList(stored.keys)
	draft := finding.New(rel, secret.Ref)
	draft.Describe("new-password", "A reinstall generates a new %s, but %s still holds the data that was set up with the old one.",
		keys, pvc.Ref)
	draft.Severity = stored.severity
	draft.ValueRegenerated = true
	draft.Where.UID = secret.UID
	draft.Related = []record.Ref{pvc.Ref}
	if statefulSet := analysis.StatefulSetOf(pvc); statefulSet != nil {
		draft.Related = []record.Ref{statefulSet.Ref}
	}
	draft.AddEvent(pvc.Created.At, "%s created by the first install", pvc.Ref)
	draft.AddEvent(pod.Created.At, "%s mounts it again, with another value for %s", pod.Ref, keys)

	draft.Advise("As long as the volume stays, its password must too: give the Secret `helm.sh/resource-policy: keep` and " +
		"reuse its value with `lookup`.")
	if value := remedy.ValueNamedLike(rel, rel.Manifests.Get(secret.Ref), existingSecret); value != "" {
		draft.AddAdvice("Until then, users can bring a Secret of their own with the value `%s`.", value)
	}
	return draft
}
