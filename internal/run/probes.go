package run

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/run/probe"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// addContinuations runs the scenario's probes that continue the ordinary lifecycle, and adds them to its recording.
func (run *planRun) addContinuations(ctx context.Context, l *lifecycle, ordinary *record.Recording) error {
	for _, name := range run.plan.Scenario.Probes {
		continuation := probe.Named(name).Continuation
		// If a probe cannot run, addProbes records why.
		if continuation == nil || probe.ReasonNotToRun(name, index.ReleaseView(ordinary, &ordinary.Release)) != "" {
			continue
		}
		l.session.Log.Probe = name
		l.plan = run.plan.WithoutUnusedSchemas(kindsInUse(ordinary))
		further, err := run.runAndRecord(ctx, l, continuation)
		if err != nil {
			return err
		}
		ordinary.Probes = append(ordinary.Probes, further)
	}
	return nil
}

// addProbes adds the probes' lifecycles to the ordinary one's recording: those of each release, and then those of the stack.
func (run *planRun) addProbes(ctx context.Context, whole *record.Recording) error {
	views := index.ReleaseViews(whole)
	for i, b := range run.plan.UnderTest() {
		at := slices.IndexFunc(views, func(view *record.Recording) bool {
			return view.Release.Name == b.ReleaseName() && view.Release.DeclaredBy == record.Ref{}
		})
		if at < 0 {
			return nil // a gap already says that it was not installed
		}
		focused := *run
		focused.plan = run.plan.FocusedOn(i)
		ofRelease := &probeRun{planRun: &focused, whole: whole, ordinary: *views[at], inStack: run.plan.IsStack()}
		if err := ofRelease.runAll(ctx); err != nil {
			return err
		}
		views = slices.Delete(views, at, at+1) // a later release may have the same name
	}
	if !run.plan.IsStack() {
		return nil
	}
	ofStack := &probeRun{planRun: run, whole: whole, ordinary: *index.ReleaseView(whole, &whole.Release)}
	return ofStack.runAll(ctx)
}

// probesOff returns the probes that the scenario could have asked for and did not.
func (run *planRun) probesOff() []record.Probe {
	var off []record.Probe
	for _, row := range catalog.Probes {
		applies := !row.OfStack || run.plan.IsStack()
		if applies && !row.Always && !slices.Contains(run.plan.Scenario.Probes, row.Name) {
			off = append(off, row.Name)
		}
	}
	return off
}

// addRepairProbe runs only the probe with which "lifecycle fix" proves its edits. It does nothing in other runs.
func (run *planRun) addRepairProbe(ctx context.Context, whole *record.Recording) error {
	if run.plan.Main.Unedited == nil {
		return nil
	}
	var names []record.Probe
	for _, row := range catalog.Probes {
		if row.Unjudged && probe.ReasonNotToRun(row.Name, whole) == "" {
			names = append(names, row.Name)
		}
	}
	ofRelease := &probeRun{planRun: run, whole: whole, ordinary: *whole}
	return ofRelease.runInParallel(ctx, names)
}

// probeRun runs the probes of one release or, if its plan is a stack, those that are about a stack as a whole.
type probeRun struct {
	*planRun
	// whole is the recording that the results are added to.
	whole *record.Recording
	// ordinary is the view of whole for the plan's main release (see index.ReleaseView), with the probes that have run so
	// far.
	ordinary record.Recording
	// inStack is set if the release is one of a stack.
	inStack bool
}

func (p *probeRun) runAll(ctx context.Context) error {
	var always, chosen []record.Probe
	notRun := map[string][]string{}
	for _, row := range catalog.Probes {
		isChosen := slices.Contains(p.plan.Scenario.Probes, row.Name)
		if row.OfStack != p.plan.IsStack() || !row.Always && !isChosen && probe.Named(row.Name).Unasked == nil {
			continue
		}
		switch reason := probe.ReasonNotToRun(row.Name, &p.ordinary); {
		case reason != "" && isChosen:
			notRun[reason] = append(notRun[reason], string(row.Name))
		case reason != "":
		case row.Always:
			always = append(always, row.Name)
		default:
			chosen = append(chosen, row.Name)
		}
	}
	// The probes that always run come first, since the chosen ones reuse the objects that those planted.
	if err := p.runInParallel(ctx, always); err != nil {
		return err
	}
	if chosen = p.withoutUncalledFor(chosen); len(chosen) > 0 {
		quicker := *p.planRun
		quicker.plan = p.plan.WithoutUnusedSchemas(kindsInUse(&p.ordinary))
		p.planRun = &quicker
	}
	if err := p.runInParallel(ctx, chosen); err != nil {
		return err
	}
	p.whole.Gaps = ordered.Add(p.whole.Gaps, probesNotRun(notRun)...)
	return nil
}

// withoutUncalledFor keeps the probes that the scenario asks for, and those that the lifecycles so far call for.
func (p *probeRun) withoutUncalledFor(names []record.Probe) []record.Probe {
	ordinary := probe.Index(&p.ordinary)
	return slices.DeleteFunc(names, func(name record.Probe) bool {
		return !slices.Contains(p.plan.Scenario.Probes, name) && !probe.Named(name).Unasked(ordinary)
	})
}

// kindsInUse returns the kinds of the custom resources in a recording and its probes, apart from bystanders.
func kindsInUse(r *record.Recording) []string {
	var kinds []string
	for _, lifecycle := range r.Lifecycles() {
		for _, o := range lifecycle.Objects {
			if kube.IsCustomGroup(o.Group) && o.Party != record.PartyBystander {
				kinds = ordered.Add(kinds, o.Kind)
			}
		}
	}
	return kinds
}

func probesNotRun(namesByReason map[string][]string) []record.Gap {
	var gaps []record.Gap
	for _, reason := range slices.Sorted(maps.Keys(namesByReason)) {
		names := namesByReason[reason]
		subject := "probe was"
		if len(names) > 1 {
			subject = "probes were"
		}
		message := fmt.Sprintf("the %s %s not run: %s", prose.List(names, "and"), subject, reason)
		gaps = append(gaps, record.Gap{Kind: record.GapNotProvoked, Message: message})
	}
	return gaps
}

func (p *probeRun) runInParallel(ctx context.Context, names []record.Probe) error {
	lifecycles := make([][]*record.Recording, len(names))
	gaps := make([][]record.Gap, len(names))
	group := p.newGroup()
	for i, name := range names {
		group.Go(func() error {
			lifecycles[i], gaps[i] = p.runOne(ctx, probe.Named(name))
			return context.Cause(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	further := slices.Concat(lifecycles...)
	p.whole.Probes = append(p.whole.Probes, further...)
	p.whole.Gaps = ordered.Add(p.whole.Gaps, slices.Concat(gaps...)...)
	p.ordinary.Probes = slices.Concat(p.ordinary.Probes, mainReleaseViews(further))
	return nil
}

// newGroup returns a group for lifecycles that do not depend on each other. The pool bounds how many run at once.
func (p *probeRun) newGroup() *errgroup.Group {
	group := &errgroup.Group{}
	if p.runner.options.Parallel == 1 {
		group.SetLimit(1) // they then run in their order
	}
	return group
}

func mainReleaseViews(lifecycles []*record.Recording) []*record.Recording {
	var views []*record.Recording
	for _, r := range lifecycles {
		views = append(views, index.ReleaseView(r, &r.Release))
	}
	return views
}

// runOne returns a probe's lifecycles, and the gaps for what it could not test.
func (p *probeRun) runOne(ctx context.Context, which probe.Probe) (lifecycles []*record.Recording, gaps []record.Gap) {
	ordinary := p.ordinary
	indexed := probe.Index(&ordinary)
	for range max(1, which.Rounds) {
		scripts := p.scriptsOf(which, indexed)
		if len(scripts) == 0 {
			break
		}
		further, err := p.recordInParallel(ctx, which.Name, scripts)
		lifecycles = append(lifecycles, further...)
		if err != nil { // the input is bad, but the findings so far must still be reported
			message := fmt.Sprintf("the %s probe could not run: %v", which.Name, err)
			return lifecycles, []record.Gap{{Kind: record.GapNotProvoked, Message: message}}
		}
		indexed.Probes = slices.Concat(indexed.Probes, mainReleaseViews(further))
	}
	if which.Gaps != nil {
		gaps = which.Gaps(p.plan, indexed)
	}
	return lifecycles, gaps
}

func (p *probeRun) scriptsOf(which probe.Probe, ordinary *index.Release) []script.Script {
	if which.Continuation == nil {
		return which.Scripts(p.plan, ordinary)
	}
	if !p.inStack {
		return nil // addContinuations has run it
	}
	// A stack's ordinary lifecycle removes what the release depends on, so there is nothing to continue from.
	s := script.Base(p.plan)
	s.Settle = script.InOrder(s.Settle, which.Continuation)
	return []script.Script{s}
}

// recordInParallel returns the recordings of the scripts that could be run, and the error of one that could not.
func (p *probeRun) recordInParallel(
	ctx context.Context, name record.Probe, scripts []script.Script,
) ([]*record.Recording, error) {
	recordings := make([]*record.Recording, len(scripts))
	group := p.newGroup()
	for i, steps := range scripts {
		group.Go(func() (err error) {
			recordings[i], err = p.recordLifecycle(ctx, name, steps)
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(recordings, func(r *record.Recording) bool { return r == nil }), err
}
