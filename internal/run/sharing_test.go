package run

import (
	"slices"
	"sync"
	"testing"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/pool"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestWhoMayShareACluster(t *testing.T) {
	t.Parallel()
	h := shared(t)
	of := func(name string) pool.Footprint {
		return footprinter{planCase(t, h, "sharing/"+name), h.pool.First()}.ofPlan()
	}
	for name, alone := range map[string]bool{
		"plain": false, "simulated": false, "reads": false, "own-kind": false, "asks": false, "controller-off": false,
		"controller": true, "real": true, "writes": true, "binds-everyone": true, "aggregates": true, "webhook": true,
	} {
		if of(name).Exclusive != alone {
			t.Errorf("%s: got %+v", name, of(name))
		}
	}
	for pair, clash := range map[[2]string]bool{
		{"plain", "plain"}: false, {"simulated", "own-kind"}: true, {"simulated", "asks"}: false,
		{"asks", "asks"}: false, {"asks", "own-kind"}: true, {"plain", "writes"}: true,
	} {
		if of(pair[0]).Clashes(of(pair[1])) != clash {
			t.Errorf("%q: want a clash to be %v", pair, clash)
		}
	}
}

func TestASharedClusterHidesNoLeftoverAndLendsNoObject(t *testing.T) {
	t.Parallel()
	h := shared(t)
	isShared := func(r *record.Recording) bool {
		return slices.ContainsFunc(r.Gaps, func(gap record.Gap) bool { return gap.Kind == record.GapShared })
	}
	for range 2 { // the second meets what the first left
		r := run(t, h, "sharing/leaves")
		expect(t, r, judge.Fail, "leftover-hook ClusterRole/left", "keep-policy Gadget/left")
		if !isShared(r) {
			t.Error("it had the cluster to itself")
		}
	}
	if r := run(t, h, "sharing/reads"); isShared(r) {
		t.Error("a hook that listed the whole cluster was not run again alone")
	}
}

func TestLifecyclesThatClashGetAFurtherCluster(t *testing.T) {
	t.Parallel()
	h := started(t, Options{Cluster: cluster.Options{Type: cluster.Embedded, PullNever: true}})
	h.pool.SetMaxClusters(2) // whatever the machine's memory
	lease, err := h.pool.Acquire(t.Context(), pool.WholeCluster)
	must(t, err)
	defer lease.Release()
	expect(t, run(t, h, "sharing/plain"), judge.Pass)
	if h.pool.First() != lease.Cluster() {
		t.Error("the first cluster was replaced while it was in use")
	}
}

func TestASidecarThatNeverEndsIsNotWaitedOut(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var waits []string
	h := &Runner{options: shared(t).options, pool: shared(t).pool, debug: shared(t).debug}
	h.options.Waiting = func(_, what string) {
		mu.Lock()
		defer mu.Unlock()
		waits = append(waits, what)
	}
	r := run(t, h, "sharing/sidecar")
	result := expect(t, r, judge.Fail, "hook-failed Pod/hook", "uninstall-failed Pod/hook")
	if result.Findings[0].Code != "sidecar" || r.Phase(record.PhaseUninstall).Stop == nil {
		t.Errorf("got %+v", result.Findings)
	}
	expectMention(t, waits, "Pod/hook to end")
	expect(t, run(t, h, "sharing/slow-second"), judge.Pass)
}

func TestALifecycleNeverMeetsAnEarlierOnesNamespace(t *testing.T) {
	t.Parallel()
	h := started(t, Options{Cluster: cluster.Options{Type: cluster.Embedded, PullNever: true}, Parallel: 1})
	for _, name := range []string{"given-namespace", "given-namespace", "hook-namespace", "hook-namespace"} {
		for _, phase := range run(t, h, "sharing/"+name).Phases {
			if phase.Error != "" {
				t.Errorf("%s: %s: %s", name, phase.Name, phase.Error)
			}
		}
	}
}
