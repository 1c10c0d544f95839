package cli

import (
	"context"
	"io"
	"runtime"
	"time"

	"github.com/lifecycle/lifecycle/internal/cli/suite"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/report"
)

// Rendering a large chart takes seconds and much memory. So a scenario is planned only shortly before its turn, and the first
// install of a run does not wait for the charts behind it.

// planUntilOneCanRun plans the first scenarios, up to one that needs a cluster. If there is none, it plans them all.
func planUntilOneCanRun(ctx context.Context, s *suite.Suite, scenarios []*scenario.Scenario, messages io.Writer) []suite.Job {
	stop := sayIfSlow(messages, "Reading the charts.")
	defer stop()
	var jobs []suite.Job
	for _, sc := range scenarios {
		job := s.Plan(ctx, sc)
		jobs = append(jobs, job)
		if job.Err == nil {
			break
		}
	}
	return jobs
}

// planAhead plans scenarios in the background, a few ahead of the one that was last received.
// For each scenario, in their order, it sends a channel that will deliver its job.
func planAhead(ctx context.Context, s *suite.Suite, scenarios []*scenario.Scenario) <-chan chan suite.Job {
	// The other half of the cores is for the lifecycles. One more job than the buffer holds is being planned.
	queue := make(chan chan suite.Job, (runtime.GOMAXPROCS(0)-1)/2)
	go func() {
		defer close(queue)
		for _, sc := range scenarios {
			planned := make(chan suite.Job, 1)
			queue <- planned
			go func() { planned <- s.Plan(ctx, sc) }()
		}
	}()
	return queue
}

// launch starts the planned jobs in the background, and then those of the further scenarios. For each, in that order, it sends
// a channel that will deliver its outcome. onDone is called as each job ends, in any order.
func launch(
	ctx context.Context, s *suite.Suite, planned []suite.Job, further []*scenario.Scenario, onDone func(report.Scenario),
) <-chan chan report.Scenario {
	queue := make(chan chan report.Scenario, len(planned)+len(further))
	start := func(job suite.Job) {
		wait := s.Launch(ctx, job)
		finished := make(chan report.Scenario, 1)
		queue <- finished
		go func() {
			outcome := wait()
			onDone(outcome)
			finished <- outcome
		}()
	}
	go func() {
		defer close(queue)
		for _, job := range planned {
			start(job)
		}
		for job := range planAhead(ctx, s, further) {
			start(<-job)
		}
	}()
	return queue
}

// sayIfSlow says what a step does, unless stop is called soon. A run of a large chart so shows a first line within a second.
func sayIfSlow(w io.Writer, message string) (stop func()) {
	const patience = 300 * time.Millisecond
	said := make(chan struct{})
	timer := time.AfterFunc(patience, func() {
		say(w, "%s", message)
		close(said)
	})
	return func() {
		if !timer.Stop() {
			<-said
		}
	}
}
