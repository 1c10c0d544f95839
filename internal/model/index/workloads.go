package index

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/shell"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func indexUsedBy(rel *Release) map[record.Ref][]*record.Manifest {
	usedBy := map[record.Ref][]*record.Manifest{}
	for _, m := range rel.Manifests.All {
		spec := kube.PodSpec(m.Ref, m.Body)
		if spec == nil {
			continue
		}
		namespace := rel.Manifests.InstalledRef(m).Namespace
		serviceAccount := kube.ServiceAccountOf(namespace, spec)
		used := []record.Ref{serviceAccount}
		for _, dependency := range kube.PodDependencies(namespace, spec) {
			used = ordered.Add(used, dependency.Ref)
		}
		for _, grant := range rel.RBAC().GrantsOf(serviceAccount) {
			used = ordered.Add(used, grant.Binding, grant.Role)
		}
		for _, ref := range used {
			usedBy[ref] = append(usedBy[ref], m)
		}
	}
	return usedBy
}

// WorkloadUsing returns a workload of the release that uses an object and is not a hook, or nil.
func (rel *Release) WorkloadUsing(ref record.Ref) *record.Manifest {
	for _, m := range rel.UsedBy()[ref] {
		if m.Hook == nil {
			return m
		}
	}
	return nil
}

// SimulatedPods returns one pod for each workload whose program did not really run.
// It covers the release and the releases that it requires, and leaves out hooks.
func (rel *Release) SimulatedPods() []*Object {
	var pods []*Object
	seen := map[*Object]bool{}
	for _, pod := range rel.Objects.OfKind(kube.Pod) {
		workload := pod.TopOwner()
		relevant := (rel.Owns(pod) || pod.Party == record.PartyRequired) && len(rel.SamplesBehind(pod)) == 0
		isHook := pod.BelongsToHook() || workload.IsHook()
		simulated := pod.RanInMode(record.ModeSimulated) && !pod.RanBesideSimulatedSidecar()
		if relevant && !isHook && simulated && !seen[workload] {
			seen[workload] = true
			pods = append(pods, pod)
		}
	}
	slices.SortStableFunc(pods, func(a, b *Object) int { return kube.CompareRefs(a.TopOwner().Ref, b.TopOwner().Ref) })
	return pods
}

// Script reads the script of one of the release's workloads, including the files that it mounts from the release's ConfigMaps.
func (rel *Release) Script(m *record.Manifest) *shell.Script {
	namespace := rel.Manifests.InstalledRef(m).Namespace
	return shell.Of(kube.PodSpec(m.Ref, m.Body), func(name string) map[string]string {
		if configMap := rel.Manifests.Get(kube.RefTo(kube.ConfigMap, namespace, name)); configMap != nil {
			return kube.Decode[corev1.ConfigMap](configMap.Body).Data
		}
		return nil
	})
}

// MadeUpObjectsQueriedBy returns the objects that the harness planted or that the scenario created with "fate: any", if a
// pod of the given hook or workload made a request for the same resource type after they were created.
func (rel *Release) MadeUpObjectsQueriedBy(workload record.Ref) []*Object {
	var queried []*Object
	for _, o := range rel.Objects.All {
		madeUp := (o.Party == record.PartyPlanted || o.Fate == record.FateAny) && o.Parent == "" && o.Sample == nil
		if !madeUp {
			continue
		}
		resource := rel.Kinds.Resource(o.Ref)
		queries := func(r record.Request) bool {
			pod := rel.Objects.Pod(r.By.Pod)
			return pod != nil && r.Resource == resource && r.At.After(o.Created.At) && pod.AuthoredRef() == workload
		}
		if slices.ContainsFunc(rel.Requests, queries) {
			queried = append(queried, o)
		}
	}
	return queried
}
