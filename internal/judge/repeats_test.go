package judge_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestASecondFaultOfOneObject(t *testing.T) {
	cannotWatch := func(s *story) *record.Object {
		pod := s.cleanup(rule(claims, "get, list"), "clean", "Succeeded")
		s.ask(pod, 22.2, 403, "watch", "PersistentVolumeClaim/data")
		return pod
	}
	alsoInProbe := func(verb, about string) func(*story) {
		return func(s *story) {
			cannotWatch(s)
			s.Policy.Expect = []record.Rule{{Check: "rbac-denied", Message: "watch persistentvolumeclaims"}}
			s.probe(record.ProbePlanted, func(s *story) { s.ask(cannotWatch(s), 23, 403, verb, about) })
		}
	}
	const denied = "error rbac-denied Job/cleanup"
	tell(t, []tale{
		{
			name:  "another resource is denied",
			tell:  alsoInProbe("delete", "Widget/a"),
			want:  lines{denied, denied},
			codes: "missing-rule missing-rule",
			says:  lines{"It may not delete widgets. It still", "detail widgets\n", "detail persistentvolumeclaims\n"},
		},
		{
			name:  "another verb is denied",
			tell:  alsoInProbe("patch", "PersistentVolumeClaim/data"),
			want:  lines{denied, denied},
			codes: "missing-rule missing-rule",
			says:  lines{"detail patch persistentvolumeclaims\n"},
		},
		{
			name:    "the same is denied for another name",
			tell:    alsoInProbe("watch", "PersistentVolumeClaim/other"),
			want:    lines{denied},
			codes:   "missing-rule",
			verdict: judge.Pass,
		},
		{
			name: "a probe shows only a part of the denials",
			tell: func(s *story) {
				s.ask(cannotWatch(s), 23, 403, "get", "Secret/a")
				s.probe(record.ProbeSlowDelete, func(s *story) { cannotWatch(s) })
			},
			want:  lines{denied},
			codes: "missing-rule",
			says:  lines{"detail persistentvolumeclaims,secrets\n"},
		},
		{
			name: "a probe shows another code",
			tell: func(s *story) {
				s.ran(s.pod(stuck(s, "default", ""), "Failed"), 1)
				s.probe(record.ProbeRestricted, func(s *story) {
					s.warn(stuck(s, "default", ""), "FailedCreate", `pods "x" is forbidden: violates PodSecurity "restricted:latest"`)
				})
			},
			want:  append(failing("hook-failed"), "error hook-failed Job/cleanup"),
			codes: "exited hook pod-security",
		},
		{
			name: "a probe shows another missing object",
			tell: func(s *story) {
				lacks := func(s *story, name string) {
					s.render(core("ConfigMap", name, "", ""))
					stuck(s, "default", "volumes: [{configMap: {name: "+name+"}}]")
				}
				lacks(s, "a")
				s.probe(record.ProbeFailedInstall, func(s *story) { lacks(s, "b") })
			},
			want:  append(failing("hook-dependency"), "error hook-dependency Job/cleanup"),
			codes: "not-a-hook hook not-a-hook",
			says:  lines{"detail ConfigMap/b"},
		},
	})
}

func TestAKeyIsTheSameInEveryNamespace(t *testing.T) {
	keyIn := func(namespace, denied string) judge.Key {
		s := newStory()
		s.Release.Namespace = namespace
		s.ask(s.operator(rule("pods", "get")), 9, 403, "get", denied)
		return judge.Judge(s.recording(), judge.Error).Findings[0].Key()
	}
	if a, b := keyIn("tenant", "Secret/a"), keyIn("another", "Secret/b"); a != b {
		t.Errorf("one fault has the keys %+v and %+v", a, b)
	}
	if a := keyIn("tenant", "Secret/a"); a == keyIn("tenant", "Service/a") {
		t.Errorf("two faults have the key %+v", a)
	}
}

func TestAReviewOfTheEdits(t *testing.T) {
	judgeWith := func(review record.UnsafeEdit) judge.Finding {
		s := newStory()
		s.install(core("ConfigMap", "a", "helm.sh/resource-policy: delete", ""), 2, never)
		key := judge.Judge(s.recording(), judge.Error).Findings[0].Key()
		review.Check = key.ID.Check
		review.Release = key.ID.Release
		review.Object = key.ID.Object
		review.Code = key.Code
		s.UnsafeEdits = []record.UnsafeEdit{review}
		return judge.Judge(s.recording(), judge.Error).Findings[0]
	}
	f := judgeWith(record.UnsafeEdit{Harm: "an upgrade fails", Migration: "Migrate first."})
	if len(f.Edits) > 0 || f.Withheld != "an upgrade fails" || f.Fix != f.Advice || !strings.HasSuffix(f.Advice,
		". Migrate first.") {
		t.Errorf("harmful edits must be withdrawn, got %+v", f)
	}
	f = judgeWith(record.UnsafeEdit{Harm: "a volume goes", DestroysData: true})
	if len(f.Edits) == 0 || !f.DestroysData || !slices.Contains(f.Evidence, "with the fix, a volume goes") {
		t.Errorf("edits that destroy data must stay and say so, got %+v", f)
	}
}
