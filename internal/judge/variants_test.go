package judge_test

import (
	"slices"
	"testing"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// helmTest runs a test hook between the install and the uninstall, and returns its pod.
func (s *story) helmTest(annotations string, deleted float64) *record.Object {
	pod := s.install(core("Pod", "smoke", annotations, "spec: {containers: [{name: main, image: tools:1}]}\n"), 12, deleted)
	pod.Party, pod.Release = record.PartyTest, s.Release.Key()
	s.Phases = slices.Insert(s.Phases, 1, record.Phase{Name: record.PhaseTest, Start: at(11), End: at(15)})
	s.render(core("ConfigMap", "harmless", "", ""))
	return pod
}

func TestTestHooks(t *testing.T) {
	tell(t, []tale{{
		name: "a test pod that stays is a note",
		tell: func(s *story) { s.ran(s.helmTest("helm.sh/hook: test", never), 0) },
		want: lines{"note leftover-hook Pod/smoke"}, codes: "test",
		says: lines{"hook-delete-policy", "hook-succeeded"},
	}, {
		name: "a failed test is a gap, whatever it logs and is denied",
		tell: func(s *story) {
			pod := s.helmTest(hook("test", 0), never)
			s.ran(pod, 1, "error: connection refused")
			s.ask(pod, 13, 403, "list", "Secret")
			s.fail(record.PhaseTest, "pod smoke failed: connection refused")
		},
		says: lines{"helm test failed"},
	}})
}
