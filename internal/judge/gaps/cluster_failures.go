package gaps

import (
	"net/http"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// clusterFailure returns a blocking gap that may have caused any fault except one that the manifests prove.
func clusterFailure(format string, args ...any) *Gap {
	gap := newGap(catalog.ClusterFailed, noObject, format, args...)
	gap.Blocking = true
	gap.mayCause = func(draft *finding.Draft) bool { return !draft.ProvenByManifests }
	return gap
}

// failedBecauseOfCluster reports whether a phase failed because of the API server, the network or the machine.
func failedBecauseOfCluster(phase *record.Phase) bool {
	if phase.Stop != nil {
		// The cause may quote a pod's own log, in which a network error is no sign of the cluster's failure.
		return diagnose.IsAPIServerFailure(phase.Stop.Cause)
	}
	text := phase.Error
	connectionLost := logline.IsNetworkFailure(text) ||
		prose.Mentions(text, "cluster unreachable", "client connection lost", "connection reset by peer", "unexpected EOF")
	return diagnose.IsAPIServerFailure(text) || !diagnose.BlamesWebhook(text) && (connectionLost || isNodeExhausted(text))
}

// apiServerGaps returns a gap for each workload that met a failure of the API server, either when its pod was to be created or
// in a request of that pod. Such a gap is listed only if it may have caused a finding.
func apiServerGaps(rel *index.Release) []*Gap {
	var all []*Gap
	for _, o := range rel.Objects.All {
		if !rel.Owns(o) {
			continue
		}
		answer, target := unansweredRequest(rel, o)
		if answer == "" {
			continue
		}
		workload := o.AuthoredRef()
		gap := newGap(catalog.ClusterFailed, workload, "%s met a failure of the API server: %s.", workload, prose.Clause(answer))
		gap.hidden = true
		gap.mayCause = func(draft *finding.Draft) bool {
			// What the chart does not grant or provide is missing however well the API server works.
			const chartsOwn = catalog.DeniedRequest | catalog.MissingServiceAccount | catalog.MissingDependency
			switch {
			case draft.ProvenByManifests || draft.HasRole(chartsOwn):
				return false
			case draft.Survivor != nil:
				return draft.Object == target
			}
			return draft.Object == workload
		}
		all = append(all, gap)
	}
	return all
}

// unansweredRequest returns the API server's error for a request that it failed to handle for an object. It returns "" if
// there is none, or if a retry succeeded. It also returns the target of the request, if that is known.
func unansweredRequest(rel *index.Release, o *index.Object) (answer string, target record.Ref) {
	for _, event := range o.Events {
		obstacle, _ := diagnose.Event(event)
		if obstacle.AboutCreation() && diagnose.IsAPIServerFailure(event.Message) && len(o.Pods()) == 0 {
			return event.Message, noObject
		}
	}
	for i, request := range o.Requests {
		if request.Code >= http.StatusBadRequest && diagnose.IsAPIServerFailure(request.Message) &&
			!analysis.SucceededLater(request, o.Requests[i+1:]) {
			return request.Message, rel.Kinds.Target(request)
		}
	}
	if rel.Environment.Audit {
		return "", noObject
	}
	// Without an audit log, kubectl's report of the answer is the only record of it.
	for _, container := range o.Containers {
		for _, line := range container.Log {
			if strings.HasPrefix(line.Text, "Error from server") && diagnose.IsAPIServerFailure(line.Text) {
				return line.Text, noObject
			}
		}
	}
	return "", noObject
}

// exhaustedMachine returns a gap for the first sign that the cluster's machine ran out of disk space, memory, process IDs or
// file handles, or else nil. Any pod may then fail, in any way.
func exhaustedMachine(rel *index.Release) *Gap {
	for _, o := range rel.Objects.All {
		if o.Party == record.PartyCluster {
			continue
		}
		messages := messagesFromNode(rel, o)
		if i := slices.IndexFunc(messages, isNodeExhausted); i >= 0 {
			gap := clusterFailure("The cluster's machine ran out of room: %s.", prose.Clause(messages[i]))
			gap.Blocking = false // it blocks only if something failed, since another node may have had enough resources
			return gap
		}
	}
	return nil
}

// messagesFromNode returns those messages about an object that can be trusted if they say that a node ran out of a resource.
func messagesFromNode(rel *index.Release, o *index.Object) []string {
	var messages []string
	for _, event := range o.Events {
		if event.Warning {
			messages = append(messages, event.Message)
		}
	}
	for _, container := range o.Containers {
		// With these two reasons, the message is the program's own.
		if container.Reason != "Error" && container.Reason != "Completed" {
			messages = append(messages, container.Message)
		}
		// A program may print anything, or may have filled only its own volume, so a log needs confirmation.
		for _, line := range container.Log {
			if rel.Environment.DiskFull && isDiskFull(line.Text) {
				messages = append(messages, line.Text)
			}
		}
	}
	return messages
}

func isDiskFull(text string) bool {
	return prose.Mentions(strings.ToLower(text), "no space left on device", "disk quota exceeded")
}

// isNodeExhausted reports whether a message of Kubernetes says that a node ran out of a resource, such as disk space or
// memory.
func isNodeExhausted(text string) bool {
	return isDiskFull(text) || prose.Mentions(strings.ToLower(text), "too many open files in system",
		"the node was low on resource", "the node had condition", "disk-pressure", "memory-pressure", "pid-pressure")
}
