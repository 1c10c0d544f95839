package run

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/run/provoke/plant"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestPlanting(t *testing.T) {
	h := shared(t)
	t.Run("a hook that found its objects costs no second lifecycle", func(t *testing.T) {
		t.Parallel()
		r := run(t, h, "provoke/found")
		if result := expect(t, r, judge.Pass); len(r.Probes) > 0 || result.Caveat != "" {
			t.Errorf("%d further lifecycles, and the caveat %q", len(r.Probes), result.Caveat)
		}
	})
	t.Run("selectors and filters of any form are met", func(t *testing.T) {
		t.Parallel()
		r := run(t, h, "provoke/selectors")
		if result := expect(t, r, judge.Pass); len(r.Probes) != 1 || len(r.Probes[0].Planted) != 2 || result.Caveat != "" {
			t.Fatalf("%d further lifecycles; unchecked: %q", len(r.Probes), result.Unchecked)
		}
		for _, planted := range r.Probes[0].Planted {
			if o := object(t, r.Probes[0], planted.String()); o.Deleted.By.Pod == "" {
				t.Errorf("the hook did not delete %s", planted.Ref)
			}
		}
	})
	t.Run("a planted object does not hold a hook up", func(t *testing.T) {
		t.Parallel()
		if result := expect(t, run(t, h, "provoke/waits"), judge.Pass); len(result.Findings) > 0 {
			t.Errorf("got %+v", result.Findings)
		}
	})
	t.Run("what no guess reaches is in the headline", func(t *testing.T) {
		t.Parallel()
		expectMention(t, []string{expect(t, run(t, h, "provoke/unreached"), judge.Pass).Caveat}, "1 cleanup not exercised")
	})
}

func TestEveryKindHasABystanderThatTheAPIServerTakes(t *testing.T) {
	h := shared(t)
	r := run(t, h, "provoke/every-kind")
	expect(t, r, judge.Pass)
	for kind, resource := range h.pool.First().observer.Resources() {
		if plant.Known(kind.WithVersion(resource.Version)) && !slices.ContainsFunc(r.Objects, func(o record.Object) bool {
			return o.Party == record.PartyBystander && kube.KindOf(o.Ref) == kind && o.Parent == ""
		}) {
			t.Errorf("no %s was planted", kind)
		}
	}
}

func TestWhatTheClusterLacksIsNoFault(t *testing.T) {
	h := shared(t)
	unchecked := expect(t, run(t, h, "provoke/cloud"), judge.Pass).Unchecked
	for _, part := range []string{"StorageClass/gp3", "PriorityClass/high", "RuntimeClass/gvisor", "cloud.example.com/pool"} {
		expectMention(t, unchecked, part)
	}
	nodes, err := kubernetes.NewForConfigOrDie(h.Config()).CoreV1().Nodes().
		List(t.Context(), metav1.ListOptions{LabelSelector: "cloud.example.com/pool"})
	if err != nil || len(nodes.Items) > 0 {
		t.Errorf("the label stayed: %v", err)
	}
	expectMention(t, expect(t, run(t, h, "provoke/restored"), judge.Pass).Unchecked, "got an empty volume")
	expectMention(t, expect(t, run(t, h, "provoke/windows"), judge.Inconclusive).Reasons, "no such node")
}

func TestAFeatureGateReachesTheAPIServer(t *testing.T) {
	expect(t, run(t, shared(t), "provoke/scale-to-zero"), judge.Fail, "install-failed HorizontalPodAutoscaler/web")
	gated := embedded
	gated.Cluster.FeatureGates = map[string]bool{"HPAScaleToZero": true}
	expect(t, run(t, started(t, gated), "provoke/scale-to-zero"), judge.Pass)
}

func TestOnlyWhatIsNotUndoneIsReported(t *testing.T) {
	result := expect(t, run(t, started(t, embedded), "provoke/taint"), judge.Fail, "leftover-change Node/lifecycle-1")
	expectMention(t, []string{result.Findings[0].Message},
		`Job/hook added {"effect":"PreferNoSchedule","key":"a","value":"b"} to spec.taints`)
}
