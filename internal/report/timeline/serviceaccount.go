package timeline

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// statusLagSeconds is how long after a container's exit the recording may show that exit. A shorter period without a
// ServiceAccount may not be real, so it is not shown.
const statusLagSeconds = 0.1

// spansWithoutServiceAccount returns the periods in which a pod was running and its ServiceAccount did not exist.
// It returns none if the ServiceAccount was never recorded.
func (t *Timeline) spansWithoutServiceAccount(pod *Row) []Span {
	var state struct {
		Spec   struct{ ServiceAccountName string }
		Status struct{ Phase corev1.PodPhase }
	}
	if pod.object.Decode(&state) != nil {
		return nil
	}
	ref := record.Ref{Kind: "ServiceAccount", Namespace: pod.Namespace, Name: state.Spec.ServiceAccountName}
	serviceAccounts := slices.Clone(t.rowsByRef[ref])
	if len(serviceAccounts) == 0 {
		return nil
	}
	slices.SortFunc(serviceAccounts, func(a, b *Row) int { return cmp.Compare(a.Life.From, b.Life.From) })

	from := pod.Life.From
	stopped := stopTime(pod, state.Status.Phase)
	var spans []Span
	for _, serviceAccount := range serviceAccounts {
		spans = append(spans, Span{From: from, To: min(serviceAccount.Life.From, stopped)})
		from = max(from, serviceAccount.Life.To)
	}
	spans = append(spans, Span{From: from, To: stopped})
	return slices.DeleteFunc(spans, func(s Span) bool { return s.To-s.From < statusLagSeconds })
}

// stopTime returns when a pod stopped working: when it was deleted or, if that was earlier, when it completed.
func stopTime(pod *Row, phase corev1.PodPhase) float64 {
	deleted := cmp.Or(pod.Terminating.From, pod.Life.To)
	if phase != corev1.PodSucceeded && phase != corev1.PodFailed {
		return deleted
	}
	completed := pod.Life.From
	for _, log := range pod.Logs {
		completed = max(completed, log.finished)
	}
	return min(deleted, completed)
}
