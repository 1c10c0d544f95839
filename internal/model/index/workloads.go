package index

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func indexUsers(rel *Release) map[record.Ref][]*record.Manifest {
	users := map[record.Ref][]*record.Manifest{}
	for _, m := range rel.Manifests.All {
		spec := kube.PodSpec(m.Ref, m.Body)
		if spec == nil {
			continue
		}
		account := kube.ServiceAccountOf(rel.Manifests.InstalledRef(m).Namespace, spec)
		used := []record.Ref{account}
		for _, n := range kube.PodDependencies(account.Namespace, spec) {
			used = ordered.Add(used, n.Ref)
		}
		for _, g := range rel.RBAC().GrantsOf(account) {
			used = ordered.Add(used, g.Binding, g.Role)
		}
		for _, ref := range used {
			users[ref] = append(users[ref], m)
		}
	}
	return users
}

// WorkloadUsing returns an ordinary workload of the release that uses an object, or nil.
func (rel *Release) WorkloadUsing(ref record.Ref) *record.Manifest {
	for _, m := range rel.UsedBy()[ref] {
		if m.Hook == nil {
			return m
		}
	}
	return nil
}

// Simulated returns one simulated pod for each workload or ordinary Job of the release or its requirements.
func (rel *Release) SimulatedPods() []*Object {
	var pods []*Object
	seen := map[*Object]bool{}
	for _, pod := range rel.Objects.OfKind(kube.Pod) {
		if !rel.Owns(pod) && pod.Party != record.PartyRequired || pod.BelongsToHook() || pod.TopOwner().IsHook() || seen[pod.TopOwner()] {
			continue
		}
		if pod.RanInMode(record.ModeSimulated) && !pod.RanBesideSimulatedSidecar() {
			seen[pod.TopOwner()] = true
			pods = append(pods, pod)
		}
	}
	slices.SortStableFunc(pods, func(a, b *Object) int { return kube.CompareRefs(a.TopOwner().Ref, b.TopOwner().Ref) })
	return pods
}
