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
	s.Environment.Capabilities = record.Capabilities{Known: true, RoomyNodes: true, Disposable: true, CallsRealPods: true}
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

// withWebhook runs an operator that leaves the Secret it made for a Widget, beside a mutating webhook on a resource. The
// webhook's Service selects the operator's pod, or else none that ran.
func (s *story) withWebhook(resource string, selectsOperator bool) {
	s.onEmbedded()
	pod := s.operator(rule("secrets", "create, delete"))
	s.ran(pod, 0)
	if selectsOperator {
		set(pod, "metadata: {name: "+pod.Name+", namespace: tenant, labels: {app: webhook}}")
	}
	s.install(core("Service", "webhook", "", "spec: {selector: {app: webhook}}\n"), 2, 21)
	s.install(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: defaults},
webhooks: [{clientConfig: {service: {namespace: tenant, name: webhook}},
rules: [{operations: [CREATE], apiGroups: ["*"], resources: [`+resource+`]}]}]}`, 4, 21)
	s.install(doc("example.com/v1", "Widget", "first", "", ""), 5, 21)
	s.child(pod, record.LinkCreator, core("Secret", "state", "", ""), 6, never)
}

func TestUncalledWebhooks(t *testing.T) {
	tell(t, []tale{
		{
			name:    "it may have added the finalizer that starts the teardown",
			tell:    func(s *story) { s.withWebhook("widgets", false) },
			want:    lines{"note leftover Secret/state"},
			says:    lines{"MutatingWebhookConfiguration/defaults names a backend that was never called"},
			verdict: judge.Inconclusive,
		},
		{
			name: "it is for other objects",
			tell: func(s *story) { s.withWebhook("ingresses", false) },
			want: lines{"error leftover Secret/state"},
			says: lines{"never called"},
		},
		{
			name:  "it was called",
			tell:  func(s *story) { s.withWebhook("widgets", true) },
			want:  lines{"error leftover Secret/state"},
			omits: lines{"never called"},
		},
		{
			name: "an earlier release called none",
			tell: func(s *story) {
				s.withWebhook("widgets", true)
				s.Environment.Capabilities.CallsRealPods = false
			},
			want:    lines{"note leftover Secret/state"},
			verdict: judge.Inconclusive,
		},
	})
}

func TestWhatAStandInSecretExcuses(t *testing.T) {
	crashesWith := func(secretType string) func(*story) {
		return func(s *story) {
			secret := s.foreign(record.PartyHarness, core("Secret", "db", "", "type: "+secretType+"\n"), never, record.Actor{})
			s.Gaps = append(s.Gaps, record.Gap{Kind: record.GapClusterPart, Object: secret.Ref, Message: "Secret/db is a stand-in."})
			volume := "volumes: [{name: db, secret: {secretName: db}}]"
			s.ran(s.pod(s.install(runner("Deployment", "web", "", "default", "serve", volume), 3, 21), "Running"), 1, "bad URL")
			s.fail(record.PhaseInstall, "context deadline exceeded")
		}
	}
	tell(t, []tale{
		{
			name:    "its values are random",
			tell:    crashesWith("Opaque"),
			want:    lines{"note install-failed Deployment/web"},
			says:    lines{"Secret/db has made-up values"},
			verdict: judge.Inconclusive,
		},
		{
			name: "a Certificate makes only the Secret that it names",
			tell: func(s *story) {
				s.foreign(record.PartyHarness, doc("apiextensions.k8s.io/v1", "CustomResourceDefinition", "certificates.cert-manager.io", "",
					"spec: {group: cert-manager.io, names: {kind: Certificate, plural: certificates}}\n"), never, record.Actor{})
				s.install(doc("cert-manager.io/v1", "Certificate", "web", "", "spec: {secretName: web-tls}\n"), 2, 21)
				volume := "volumes: [{name: tls, secret: {secretName: web-cert}}]"
				s.pod(s.install(runner("Deployment", "web", "", "default", "serve", volume), 3, 21), "Pending")
				s.fail(record.PhaseInstall, "context deadline exceeded")
			},
			want: lines{"error install-failed Deployment/web"},
			says: lines{"It needs Secret/web-cert"},
		},
		{name: "a certificate is real", tell: crashesWith("kubernetes.io/tls"), want: lines{"error install-failed Deployment/web"}},
	})
}
