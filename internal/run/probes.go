package run

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// probe is what a probe does. Its row in package catalog says what it needs, and how it is judged.
type probe struct {
	// scripts returns its lifecycles: none where the ordinary one shows nothing for it to provoke.
	scripts func(plan *Plan, ordinary *record.Recording) []script
	// rounds, if set, is how often scripts is asked at most. It sees the lifecycles so far in ordinary.Probes.
	rounds int
	// leftOut, if set, says in the end what the probe could not provoke.
	leftOut func(ordinary *record.Recording) []record.Gap
	// sequel, in their place, continues the ordinary lifecycle before that is cleaned up.
	sequel step
}

// probes is filled by the files probe_NAME.go.
var probes = map[record.Probe]probe{}

// continueWithProbes adds the scenario's sequels to the ordinary lifecycle's recording.
func (s *series) continueWithProbes(ctx context.Context, l *lifecycle, ordinary *record.Recording) error {
	for _, name := range s.plan.scenario.Probes {
		if probes[name].sequel == nil || impossible(name, index.ReleaseView(ordinary, &ordinary.Release)) != "" { // runProbes says why
			continue
		}
		l.log.probe = name
		further, err := s.follow(ctx, l, probes[name].sequel)
		if err != nil {
			return err
		}
		ordinary.Probes = append(ordinary.Probes, further)
	}
	return nil
}

// runProbes adds the further lifecycles to the ordinary one's recording: those of each release, then those of the stack.
func (s *series) runProbes(ctx context.Context, whole *record.Recording) error {
	views := index.ReleaseViews(whole)
	for i, b := range s.plan.judged() {
		at := slices.IndexFunc(views, func(view *record.Recording) bool {
			return view.Release.Name == b.Release.Release && view.Release.DeclaredBy == record.Ref{}
		})
		if at < 0 {
			return nil // a gap says that it was not installed
		}
		focus := &series{runner: s.runner, plan: s.plan.focusedOn(i), learnt: s.learnt, ofStack: len(s.plan.stack) > 0}
		if err := focus.runProbesOf(ctx, whole, *views[at], false); err != nil {
			return err
		}
		views = slices.Delete(views, at, at+1) // two may have one name
	}
	if len(s.plan.stack) == 0 {
		return nil
	}
	return s.runProbesOf(ctx, whole, *index.ReleaseView(whole, &whole.Release), true)
}

// runProbesOf runs the probes that every run has, then the scenario's. Ordinary is whole as the plan's release saw it.
func (s *series) runProbesOf(ctx context.Context, whole *record.Recording, ordinary record.Recording, ofStack bool) error {
	var names []record.Probe
	for _, row := range catalog.Probes {
		if row.OfStack == ofStack && (row.Always && impossible(row.Name, &ordinary) == "" || slices.Contains(s.plan.scenario.Probes, row.Name)) {
			names = append(names, row.Name)
		}
	}
	leftOut := map[string][]string{}
	// Those that every run has come first, since others build on what they planted.
	for _, always := range []bool{true, false} {
		lifecycles, gaps := make([][]*record.Recording, len(names)), make([][]record.Gap, len(names))
		side := s.sideBySide()
		for i, name := range names {
			if row, _ := catalog.ProbeNamed(name); row.Always != always {
				continue
			} else if reason := impossible(name, &ordinary); reason != "" {
				leftOut[reason] = append(leftOut[reason], string(name))
				continue
			}
			side.Go(func() error {
				lifecycles[i], gaps[i] = s.runProbe(ctx, name, ordinary)
				return context.Cause(ctx)
			})
		}
		if err := side.Wait(); err != nil {
			return err
		}
		further := slices.Concat(lifecycles...)
		whole.Probes, whole.Gaps = append(whole.Probes, further...), ordered.Add(whole.Gaps, slices.Concat(gaps...)...)
		ordinary.Probes = slices.Concat(ordinary.Probes, ownViews(further))
	}
	for _, reason := range slices.Sorted(maps.Keys(leftOut)) {
		verb := "probe was"
		if len(leftOut[reason]) > 1 {
			verb = "probes were"
		}
		whole.Gaps = ordered.Add(whole.Gaps, record.Gap{Kind: record.GapNotProvoked, Message: fmt.Sprintf("the %s %s not run: %s", prose.List(leftOut[reason], "and"), verb, reason)})
	}
	return nil
}

// sideBySide returns a group for lifecycles that do not depend on each other. The pool bounds how many run.
func (s *series) sideBySide() *errgroup.Group {
	group := &errgroup.Group{}
	if s.runner.options.Parallel == 1 {
		group.SetLimit(1) // and so in their order
	}
	return group
}

func ownViews(lifecycles []*record.Recording) (views []*record.Recording) {
	for _, r := range lifecycles {
		views = append(views, index.ReleaseView(r, &r.Release))
	}
	return views
}

// runProbe returns a probe's lifecycles, and what it left out.
func (s *series) runProbe(ctx context.Context, name record.Probe, ordinary record.Recording) (all []*record.Recording, gaps []record.Gap) {
	p := probes[name]
	if p.sequel != nil && s.ofStack { // the ordinary lifecycle has removed what the release stands on
		p.scripts = func(plan *Plan, _ *record.Recording) []script {
			steps := ordinaryScript(plan)
			steps.settle = inOrder(steps.settle, p.sequel)
			return []script{steps}
		}
	}
	for round := 0; p.scripts != nil && round < max(1, p.rounds); round++ {
		scripts := p.scripts(s.plan, &ordinary)
		if len(scripts) == 0 {
			break
		}
		further, side := make([]*record.Recording, len(scripts)), s.sideBySide()
		for i, steps := range scripts {
			side.Go(func() (err error) {
				further[i], err = s.runLifecycle(ctx, name, steps)
				return err
			})
		}
		err := side.Wait()
		further = slices.DeleteFunc(further, func(r *record.Recording) bool { return r == nil })
		if all, ordinary.Probes = append(all, further...), slices.Concat(ordinary.Probes, ownViews(further)); err != nil { // bad input, which must not cost the findings so far
			return all, []record.Gap{{Kind: record.GapNotProvoked, Message: fmt.Sprintf("the %s probe could not run: %v", name, err)}}
		}
	}
	if p.leftOut != nil {
		gaps = p.leftOut(&ordinary)
	}
	return all, gaps
}

// impossible says what a probe needs and the ordinary lifecycle lacked, or returns "".
func impossible(name record.Probe, ordinary *record.Recording) string {
	failed := func(name record.PhaseName) bool { p := ordinary.Phase(name); return p == nil || p.Error != "" }
	switch row, _ := catalog.ProbeNamed(name); {
	case slices.ContainsFunc(ordinary.Gaps, func(gap record.Gap) bool { return gap.Blocking }):
		return "the ordinary lifecycle was inconclusive"
	case row.Needs.Install && failed(record.PhaseInstall):
		return "the install failed"
	case row.Needs.Uninstall && failed(record.PhaseUninstall):
		return "the uninstall failed"
	case row.Needs.Disposable && !ordinary.Environment.Capabilities.Disposable:
		return "it needs the audit log, and would put finalizers on an existing cluster"
	case row.Needs.History && !ordinary.Environment.Traits.StoresRelease:
		return "the installer keeps no history of the release"
	case row.Needs.Templates && !ordinary.Environment.Traits.RendersTemplates:
		return "plain manifests cannot be installed under another name"
	}
	return ""
}

// hooksOf returns the hook Jobs and Pods that a recorded release runs at those events, in their order.
func hooksOf(r *record.Recording, events ...string) (hooks []*record.Manifest) {
	for _, event := range events {
		off := r.Release.InstallHooksOff
		if strings.HasSuffix(event, "-delete") {
			off = r.Release.UninstallHooksOff
		}
		for i, m := range r.Release.Manifests {
			if m.Hook.On(event) && kube.IsJobOrPod(m.Ref) && !off && r.Environment.Traits.RunsHooks {
				hooks = append(hooks, &r.Release.Manifests[i])
			}
		}
	}
	return hooks
}
