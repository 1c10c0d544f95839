package judge_test

import (
	"fmt"
	"testing"

	"github.com/lifecycle/lifecycle/pkg/record"
)

var user = record.Actor{User: record.UserInstaller, Party: record.PartyUser}

const tidy = "example.com/tidy"

// shop is a story in which an operator runs until second 21, and the samples are created from second 10.2 on.
type shop struct {
	*story
	pod *record.Object
}

// withOperator returns a story whose probe is told, after an ordinary lifecycle without a fault.
func withOperator(probe record.Probe, tell func(shop)) func(*story) {
	return inProbe(probe, func(s *story) {
		s.addPhase(record.Phase{Name: record.PhaseSamples, Start: at(10.1), End: at(20)})
		pod := s.operator(rule("configmaps", "get, create"))
		s.ran(pod, 0)
		tell(shop{s, pod})
	})
}

// sample adds a Widget that the operator has written to. One that is to be deleted first is deleted at second 11.
func (s shop) sample(name string, fate record.Fate, metadata string) *record.Object {
	o := s.object(doc("example.com/v1", "Widget", name, "", metadata), 15, never)
	o.Party, o.Fate, o.Created.By = record.PartyUser, fate, user
	body := fmt.Sprintf(`{"metadata": {"name": %q}, "spec": {"target": "elsewhere"}}`, name)
	o.Sample = &record.Sample{From: record.FromSchema, Body: []byte(body)}
	if fate == record.FateDeletedFirst {
		o.Created.At, o.Deleted = at(10.2), record.Act{At: at(11), By: user}
	}
	o.Changes = []record.Act{{At: o.Created.At, By: actor(s.pod)}}
	return o
}

func (s shop) deletedSample() *record.Object {
	o := s.sample("sample", record.FateDeletedFirst, "")
	o.Gone = at(12)
	return o
}

func (s shop) heldSample() *record.Object {
	return s.sample("sample", record.FateDeletedFirst, held(tidy))
}

func (s shop) stayingSample() *record.Object {
	return s.sample("sample", record.FateAny, "  finalizers: ["+tidy+"]\n")
}

// creates adds an object that the operator creates without an owner, and that stays.
func (s shop) creates(kind, name string, second float64) *record.Object {
	o := s.child(s.pod, record.LinkCreator, core(kind, name, "", ""), second, never)
	o.Created.By = actor(s.pod)
	return o
}

func (s shop) logs(second float64, text string) {
	s.Containers[0].Log = append(s.Containers[0].Log, record.Line{At: at(second), Text: text})
}

// hookAsks runs a pre-delete hook that makes requests about all Widgets, and returns its pod.
func (s shop) hookAsks(phase string, verbs ...string) *record.Object {
	s.rights("cleanup", hook("pre-delete", -1), rule("widgets", "list"), 20.1, 20.9)
	pod := s.story.pod(s.install(runner("Job", "cleanup", hook("pre-delete", 0), "cleanup", "tidy-up", ""), 20.2, 20.8), phase)
	for _, verb := range verbs {
		s.ask(pod, 20.5, 200, verb, "Widget").Group = "example.com"
	}
	return pod
}

func TestSampleDeletedWhileTheOperatorRuns(t *testing.T) {
	sampled := func(tell func(shop)) func(*story) { return withOperator(record.ProbeSamples, tell) }
	tell(t, []tale{
		{name: "it goes", tell: sampled(func(s shop) { s.deletedSample() })},
		{
			name: "a denial holds it",
			tell: sampled(func(s shop) {
				s.heldSample()
				s.ask(s.pod, 11.5, 403, "delete", "ConfigMap/sample-state")
			}),
			want:  lines{"error rbac-denied Deployment/operator", "error stuck-finalizer Widget/sample"},
			codes: "missing-rule held",
			says:  lines{"It may not delete configmaps.", "caused by rbac-denied", "Widget/sample, made up from its schema"},
			omits: lines{"pre-delete"},
		},
		{
			name: "the operator says why it holds it",
			tell: sampled(func(s shop) {
				s.heldSample()
				s.logs(12, `level=error msg="cannot remove sample: it still has topics"`)
				s.logs(13, "level=info msg=idle")
			}),
			want: lines{"error stuck-finalizer Widget/sample"},
			says: lines{"Its controller, Deployment/operator, was running", "it still has topics", "the user deleted it"},
		},
		{
			name: "a hook strips the finalizer later",
			tell: sampled(func(s shop) {
				o := s.heldSample()
				o.Gone = at(20.5)
			}),
			want: lines{"error stuck-finalizer Widget/sample"},
			says: lines{"logged no error after the deletion"},
		},
		{
			name: "it never turned ready",
			tell: sampled(func(s shop) { s.heldSample().Sample.NotReady = true }),
			want: lines{"warning stuck-finalizer Widget/sample"},
			says: lines{"is a guess, and never turned ready"},
		},
		{
			name: "the operator could not make it work",
			tell: sampled(func(s shop) {
				s.heldSample()
				s.logs(10.5, `level=error msg="sample: no such region"`)
			}),
			want: lines{"warning stuck-finalizer Widget/sample"},
			says: lines{"no such region"},
		},
		{
			name: "its child stays",
			tell: sampled(func(s shop) {
				s.deletedSample()
				s.creates("ConfigMap", "sample-state", 10.5)
				s.stayingSample()
			}),
			want:  lines{"error leftover ConfigMap/sample-state", "warning stuck-finalizer Widget/sample"},
			says:  lines{"It was made for a Widget, and stays when that is deleted."},
			omits: lines{"kubectl delete configmap"},
		},
		{
			name: "its data stays",
			tell: sampled(func(s shop) {
				s.deletedSample()
				s.creates("PersistentVolumeClaim", "sample-data", 10.5)
			}),
			want: lines{"warning leftover-pvc PersistentVolumeClaim/sample-data"},
		},
		{
			name: "it leads the operator into a namespace that is not its own",
			tell: sampled(func(s shop) {
				s.deletedSample()
				s.ask(s.pod, 10.5, 403, "get", "ConfigMap/settings").Namespace = "elsewhere"
			}),
		},
	})
}

func TestSampleAtTheUninstall(t *testing.T) {
	sampled := func(tell func(shop)) func(*story) { return withOperator(record.ProbeSamples, tell) }
	tell(t, []tale{
		{
			name: "it stays with what belongs to it",
			tell: sampled(func(s shop) {
				s.child(s.sample("sample", record.FateAny, ""), record.LinkOwner, core("Service", "sample", "", ""), 16, never)
				s.creates("ConfigMap", "state", 16)
			}),
		},
		{
			name:  "it stays with a finalizer",
			tell:  sampled(func(s shop) { s.stayingSample() }),
			want:  lines{"warning stuck-finalizer Widget/sample"},
			codes: "stranded",
			says:  lines{"can no longer be deleted"},
		},
		{
			name: "a hook was to prevent that",
			tell: sampled(func(s shop) {
				s.stayingSample()
				s.ran(s.hookAsks("Succeeded", "list"), 0)
			}),
			want: lines{"error stuck-finalizer Widget/sample"},
			says: lines{"Fix Job/cleanup"},
		},
		{
			name: "it holds its CRD",
			tell: sampled(func(s shop) {
				s.install(crd("widgets.example.com", "", held("customresourcecleanup.apiextensions.k8s.io")), 2, 21).Gone = at(never)
				s.sample("sample", record.FateAny, held(tidy)).Deleted = record.Act{At: at(21), By: helm}
			}),
			want: lines{
				"error stuck-finalizer Widget/sample",
				"error stuck-finalizer CustomResourceDefinition/widgets.example.com",
				"warning collateral CustomResourceDefinition/widgets.example.com",
			},
			says:  lines{"kubectl delete widget.example.com --all --all-namespaces"},
			omits: lines{"widget.example.com sample", "was running"},
		},
		{
			name: "a hook refuses the uninstall",
			tell: sampled(func(s shop) {
				s.stayingSample()
				s.ran(s.hookAsks("Failed", "list"), 1, "error: delete your Widgets first")
				s.fail(record.PhaseUninstall, "job cleanup failed: BackoffLimitExceeded")
				for _, o := range s.objects[:5] {
					o.Deleted, o.Gone = record.Act{}, at(never)
				}
			}),
			want: lines{"warning hook-failed Job/cleanup", "warning hook-log Job/cleanup", "warning uninstall-failed Job/cleanup"},
			says: lines{"the chart may mean them to"},
		},
	})
}

func TestOperatorRestart(t *testing.T) {
	restarted := func(tell func(shop)) func(*story) {
		return withOperator(record.ProbeOperatorRestart, func(s shop) {
			s.ask(s.pod, 11.1, 200, "patch", "Widget/sample")
			s.ask(s.pod, 11.2, 422, "delete", "ConfigMap/sample-state")
			s.pod.Deleted, s.pod.Gone = record.Act{At: at(11.5), By: record.Actor{User: record.UserHarness}}, at(12)
			successor := s.story.pod(s.objects[3], "Running")
			successor.Created.At = at(12)
			s.ran(successor, 0, `Error from server (NotFound): configmaps "sample-state" not found`)
			tell(s)
		})
	}
	tell(t, []tale{
		{name: "the end is the same", tell: restarted(func(s shop) { s.deletedSample() })},
		{
			name: "the finalizer went first",
			tell: restarted(func(s shop) {
				s.deletedSample()
				s.creates("ConfigMap", "sample-state", 10.5)
			}),
			want: lines{"error leftover ConfigMap/sample-state"},
			says: lines{`after "patch widgets/sample" and before "delete configmaps/sample-state"`, "remove it last"},
		},
		{
			name: "the teardown cannot run twice",
			tell: restarted(func(s shop) { s.heldSample() }),
			want: lines{"error stuck-finalizer Widget/sample"},
			says: lines{`"sample-state" not found`, "must count as success"},
		},
	})
}

func TestTheRightCauseInAnOperator(t *testing.T) {
	tell(t, []tale{
		{
			name: "a finalizer on someone else's object",
			tell: func(s *story) {
				o := s.foreign(record.PartyCluster, core("Namespace", "default", "", "  finalizers: ["+tidy+"]\n"), never, record.Actor{})
				write := record.Act{At: at(5), By: actor(s.operator(rule("namespaces", "patch")))}
				o.Unrestored = []record.Difference{{Field: "metadata.finalizers", New: `"` + tidy + `"`, Act: write}}
			},
			want: lines{"error leftover-change Namespace/default"},
			says: lines{"The Namespace can no longer be deleted", "off every Namespace that has it"},
		},
		{
			name: "a cluster-wide operator lacks one verb",
			tell: func(s *story) {
				s.install(doc(rbacVersion, "ClusterRole", "operator", "", rule("configmaps", "get, list, watch, create")), 2, 22)
				s.install(doc(rbacVersion, "ClusterRoleBinding", "operator", "", "roleRef: {kind: ClusterRole, name: operator}\n"+
					"subjects: [{kind: ServiceAccount, name: operator, namespace: tenant}]\n"), 2, 22)
				s.install(core("ServiceAccount", "operator", "", ""), 2, 22)
				pod := s.pod(s.install(runner("Deployment", "operator", "", "operator", "sync -n argocd", ""), 3, 21), "Running")
				s.ask(pod, 5, 403, "delete", "ConfigMap/old").Namespace = "argocd"
			},
			want:  lines{"error rbac-denied Deployment/operator"},
			codes: "missing-rule",
			says:  lines{"In ClusterRole/operator, allow delete on configmaps."},
		},
		{
			name: "a finalizer on a user's object that is to stay",
			tell: func(s *story) {
				pod := s.operator(rule("secrets", "patch"))
				s.ran(pod, 0)
				o := s.foreign(record.PartyUser, core("Secret", "mine", "", "  finalizers: ["+tidy+"]\n"), never, record.Actor{})
				o.Fate, o.Changes = record.FateKept, []record.Act{{At: at(12), By: actor(pod)}}
			},
			want:  lines{"warning stuck-finalizer Secret/mine"},
			codes: "stranded",
			says:  lines{"can no longer be deleted"},
		},
		{
			name: "the chart's own hook did not render",
			tell: func(s *story) {
				s.install(crd("widgets.example.com", "", held("customresourcecleanup.apiextensions.k8s.io")), 2, 21).Gone = at(never)
				o := s.object(doc("example.com/v1", "Widget", "reports", "", held(tidy)), 12, 21)
				o.Party, o.Fate, o.Gone = record.PartyUser, record.FateRemoved, at(never)
				waiting := s.render(runner("Job", "cancel", hook("pre-delete", 0), "cancel", "kubectl delete widgets --all -A", ""))
				s.Release.Manifests = s.Release.Manifests[:1]
				s.Outlines = []record.Outline{{Release: "shop", Waiting: []record.WaitingHook{{Manifest: waiting, Condition: "skip"}}}}
			},
			want: lines{
				"error stuck-finalizer Widget/reports",
				"error stuck-finalizer CustomResourceDefinition/widgets.example.com",
				"warning collateral CustomResourceDefinition/widgets.example.com",
			},
			says:  lines{"Job/cancel is there for that"},
			omits: lines{"in a `pre-delete` hook"},
		},
		{
			name: "no fix names a user's custom resource",
			tell: func(s *story) {
				o := s.object(doc("example.com/v1", "Widget", "reports", "", held(tidy)), 12, 21)
				o.Party, o.Fate, o.Gone = record.PartyUser, record.FateRemoved, at(never)
			},
			want:  lines{"error stuck-finalizer Widget/reports"},
			says:  lines{"kubectl delete widget.example.com --all --all-namespaces"},
			omits: lines{"widget.example.com reports", "example.com/reports"},
		},
	})
}
