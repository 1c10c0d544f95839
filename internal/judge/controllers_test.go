package judge_test

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// onEmbedded moves the story to the embedded cluster.
func (s *story) onEmbedded() {
	s.Environment.Cluster = "embedded"
	s.Environment.Capabilities = record.Capabilities{Known: true, RoomyNodes: true, Disposable: true}
}

// nodeSays adds an Event of the embedded cluster's node, which was last repeated at a second.
func (s *story) nodeSays(pod *record.Object, second float64, reason, message string) {
	s.Events = append(s.Events,
		record.Event{At: pod.Created.At, Last: at(second), Object: pod.Ref, UID: pod.UID, Reason: reason, Message: message})
}

// givenUp runs an operator that crashes for want of a network, and is then simulated.
func (s *story) givenUp() *record.Object {
	s.onEmbedded()
	pod := s.operator(rule("secrets", "create, delete"))
	s.ran(pod, 1, "dial tcp 10.96.7.7:6379: connect: network is unreachable")
	s.ran(pod, 0).Mode = record.ModeSimulated
	s.nodeSays(pod, 4, diagnose.ReasonNeedsRealCluster, "it tried to reach the network")
	return pod
}

// cutOff runs an operator that last tries the network at one second, and a Secret of its own that is deleted at another.
func (s *story) cutOff(lastTry, deleted float64) {
	s.onEmbedded()
	pod := s.operator(rule("secrets", "patch"))
	s.ran(pod, 0)
	s.nodeSays(pod, lastTry, diagnose.ReasonNoNetwork, "The embedded cluster has no network")
	s.install(core("Secret", "token", "", held("example.com/revoke")), 2, deleted).Gone = at(never)
}

func TestControllersOnEmbedded(t *testing.T) {
	tell(t, []tale{
		{
			name: "one that was given up fails nothing",
			tell: func(s *story) { s.givenUp() },
			says: lines{"1 controller not run", "It could not run here, since it tried to reach the network."},
		},
		{
			name:    "nor does what it had made by then",
			tell:    func(s *story) { s.child(s.givenUp(), record.LinkCreator, core("Secret", "state", "", ""), 4, never) },
			want:    lines{"note leftover Secret/state"},
			verdict: judge.Inconclusive,
		},
		{
			name: "nor does it excuse an install that fails for another reason",
			tell: func(s *story) {
				s.givenUp()
				s.fail(record.PhaseInstall, "the chart is wrong")
				set(s.objects[len(s.objects)-1], `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`)
			},
			want: lines{"error install-failed Release/shop"},
		},
		{
			name: "one that was asked to run needs a real node",
			tell: func(s *story) {
				s.onEmbedded()
				pod := s.operator(rule("secrets", "create"))
				s.ran(pod, 1, "no such socket")
				s.nodeSays(pod, 4, diagnose.ReasonNeedsRealCluster, "it needs a real node, for its volume kubelet")
				s.fail(record.PhaseInstall, "context deadline exceeded")
			},
			want:    lines{"note install-failed Deployment/operator"},
			says:    lines{"for its volume kubelet"},
			verdict: judge.Inconclusive,
		},
		{
			name:    "its teardown needs the network",
			tell:    func(s *story) { s.cutOff(19, 12) },
			want:    lines{"note stuck-finalizer Secret/token"},
			says:    lines{"Deployment/operator tried to reach the network"},
			verdict: judge.Inconclusive,
		},
		{
			name: "it tried the network only before the teardown",
			tell: func(s *story) { s.cutOff(4, 12) },
			want: lines{"error stuck-finalizer Secret/token"},
		},
		{
			name: "it went together with the object, so a network would not have helped",
			tell: func(s *story) { s.cutOff(22, 21) },
			want: lines{"error stuck-finalizer Secret/token"},
		},
	})
}
