package assert

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// podSpec returns the pod that a built-in workload runs, or nil for other kinds.
func podSpec(ref record.Ref, raw json.RawMessage) *corev1.PodSpec {
	switch ref.Group + "/" + ref.Kind {
	case "/Pod":
		pod := decode[corev1.Pod](raw)
		return &pod.Spec
	case "batch/CronJob":
		cron := decode[batchv1.CronJob](raw)
		return &cron.Spec.JobTemplate.Spec.Template.Spec
	case "batch/Job", "apps/Deployment", "apps/StatefulSet", "apps/DaemonSet", "apps/ReplicaSet", "/ReplicationController":
		workload := decode[struct {
			Spec struct{ Template corev1.PodTemplateSpec }
		}](raw)
		return &workload.Spec.Template.Spec
	}
	return nil
}

func accountIn(namespace string, spec *corev1.PodSpec) record.Ref {
	return refTo(accountKind, namespace, cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default"))
}

// accountOfPod returns the account that a recorded pod runs as.
func accountOfPod(pod *object) record.Ref {
	return accountIn(pod.Namespace, podSpec(pod.Ref, pod.State))
}

// need is an object that a pod refers to.
type need struct {
	record.Ref
	optional bool
	// pull is set for a pull secret, without which a pod still starts if its image is at hand.
	pull bool
	// key is set where one key is read rather than the whole object.
	key string
}

// needs lists the ConfigMaps, Secrets and claims of a pod.
func needs(namespace string, spec *corev1.PodSpec) []need {
	var all []need
	add := func(kind schema.GroupKind, name, key string, optional *bool) {
		all = append(all, need{Ref: refTo(kind, namespace, name), key: key, optional: optional != nil && *optional})
	}
	for _, volume := range spec.Volumes {
		switch {
		case volume.ConfigMap != nil:
			add(configMapKind, volume.ConfigMap.Name, "", volume.ConfigMap.Optional)
		case volume.Secret != nil:
			add(secretKind, volume.Secret.SecretName, "", volume.Secret.Optional)
		case volume.PersistentVolumeClaim != nil:
			add(claimKind, volume.PersistentVolumeClaim.ClaimName, "", nil)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.ConfigMap != nil && source.ConfigMap.Name != "kube-root-ca.crt" {
					add(configMapKind, source.ConfigMap.Name, "", source.ConfigMap.Optional)
				}
				if source.Secret != nil {
					add(secretKind, source.Secret.Name, "", source.Secret.Optional)
				}
			}
		}
	}
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, from := range c.EnvFrom {
			if from.ConfigMapRef != nil {
				add(configMapKind, from.ConfigMapRef.Name, "", from.ConfigMapRef.Optional)
			}
			if from.SecretRef != nil {
				add(secretKind, from.SecretRef.Name, "", from.SecretRef.Optional)
			}
		}
		for _, env := range c.Env {
			if env.ValueFrom == nil {
				continue
			}
			if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
				add(configMapKind, ref.Name, ref.Key, ref.Optional)
			}
			if ref := env.ValueFrom.SecretKeyRef; ref != nil {
				add(secretKind, ref.Name, ref.Key, ref.Optional)
			}
		}
	}
	for _, secret := range spec.ImagePullSecrets {
		all = append(all, need{Ref: refTo(secretKind, namespace, secret.Name), pull: true})
	}
	return all
}

// indexUsers maps each account, role, binding, ConfigMap, Secret and claim to
// the release's Jobs and workloads that use it.
func (v *view) indexUsers() map[record.Ref][]*record.Manifest {
	users := map[record.Ref][]*record.Manifest{}
	for _, m := range v.rendered() {
		spec := podSpec(m.Ref, m.Body)
		if spec == nil {
			continue
		}
		account := accountIn(v.landed(m).Namespace, spec)
		used := []record.Ref{account}
		for _, n := range needs(account.Namespace, spec) {
			used = appendNew(used, n.Ref)
		}
		for _, g := range v.rbac().grantsOf(account) {
			used = appendNew(used, g.binding, g.role)
		}
		for _, ref := range used {
			users[ref] = append(users[ref], m)
		}
	}
	return users
}

// workloadUsing returns an ordinary workload of the release that uses an object, or nil.
func (v *view) workloadUsing(ref record.Ref) *record.Manifest {
	for _, m := range v.users()[ref] {
		if m.Hook == nil {
			return m
		}
	}
	return nil
}

// script returns all the commands and arguments of a pod, each on a new line.
func script(spec *corev1.PodSpec) string {
	var words []string
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		words = slices.Concat(words, c.Command, c.Args)
	}
	return strings.Join(words, "\n")
}

// isSidecar reports whether a container is a native sidecar, which is killed
// when the pod's work is done and whose exit code means nothing.
func isSidecar(spec *corev1.PodSpec, name string) bool {
	return slices.ContainsFunc(spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == name && c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
	})
}

// dismissed reports whether a pod, or what owns it, had been deleted by a time.
func dismissed(pod *object, at time.Time) bool {
	for o := pod; o != nil; o = o.parent {
		if o.endedBy(at) {
			return true
		}
		if o.Link != record.LinkOwner {
			break
		}
	}
	return false
}

// aliveAt reports whether a pod certainly still had work to do at a time.
// Container.Finished is of no use here: on a busy machine it is late enough to
// put a pod's end after the cleanup that waited for it.
func (v *view) aliveAt(pod *object, at time.Time) bool {
	if pod.Created.At.After(at) || dismissed(pod, at) {
		return false
	}
	state := decode[corev1.Pod](pod.State)
	status := state.Status
	// A pod that is always restarted ends by its deletion, whose time is exact.
	endedByDeletion := state.Spec.RestartPolicy == corev1.RestartPolicyAlways && !pod.Deleted.At.IsZero()
	if endedByDeletion || status.Phase != corev1.PodSucceeded && status.Phase != corev1.PodFailed {
		return true
	}
	for _, c := range status.ContainerStatuses {
		// The kubelet's times are rounded down, so they err on the safe side.
		if done := c.State.Terminated; done != nil && done.FinishedAt.After(at) {
			return true
		}
	}
	requests := v.requests[pod.UID]
	return len(requests) > 0 && requests[len(requests)-1].At.After(at)
}

// crashes returns the attempts of a pod's containers that failed by themselves.
func (v *view) crashes(pod *object) []container {
	var all []container
	var spec *corev1.PodSpec
	for _, c := range v.containers[pod.UID] {
		if c.ExitCode == 0 || c.Reason == "ContainerStatusUnknown" {
			continue
		}
		if spec == nil {
			spec = podSpec(pod.Ref, pod.State)
		}
		// A Job's failure can be seen after Helm has deleted it for that, so there only a signal's code counts.
		signalled := (c.ExitCode == 137 || c.ExitCode == 143) && c.Reason != "OOMKilled"
		killed := (signalled || !runsPods(pod.top().Ref)) && !c.Finished.IsZero() && dismissed(pod, c.Finished)
		if !killed && !isSidecar(spec, c.Name) {
			all = append(all, c)
		}
	}
	return all
}
