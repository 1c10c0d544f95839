package run

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/catalog"
	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/prose"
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
		if probes[name].sequel == nil || impossible(name, ordinary) != "" { // runProbes says why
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

// runProbes adds the further lifecycles to the ordinary one's recording: those that every run has, then the scenario's.
func (s *series) runProbes(ctx context.Context, ordinary *record.Recording) error {
	var names []record.Probe
	for _, row := range catalog.Probes {
		if row.Always && impossible(row.Name, ordinary) == "" {
			names = append(names, row.Name)
		}
	}
	leftOut := map[string][]string{}
	for _, name := range append(names, s.plan.scenario.Probes...) {
		if reason := impossible(name, ordinary); reason != "" {
			leftOut[reason] = append(leftOut[reason], string(name))
		} else if err := s.runProbe(ctx, name, ordinary); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil { // bad input, which must not cost the findings so far
			ordinary.Gaps = append(ordinary.Gaps, record.Gap{Kind: record.GapNotProvoked, Message: fmt.Sprintf("the %s probe could not run: %v", name, err)})
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(leftOut)) {
		verb := "probe was"
		if len(leftOut[reason]) > 1 {
			verb = "probes were"
		}
		ordinary.Gaps = append(ordinary.Gaps, record.Gap{Kind: record.GapNotProvoked, Message: fmt.Sprintf("the %s %s not run: %s", prose.List(leftOut[reason], "and"), verb, reason)})
	}
	return nil
}

func (s *series) runProbe(ctx context.Context, name record.Probe, ordinary *record.Recording) error {
	p := probes[name]
	for round := 0; p.scripts != nil && round < max(1, p.rounds); round++ {
		scripts := p.scripts(s.plan, ordinary)
		if len(scripts) == 0 {
			break
		}
		for _, steps := range scripts {
			further, err := s.runLifecycle(ctx, name, steps)
			if err != nil {
				return err
			}
			ordinary.Probes = append(ordinary.Probes, further)
		}
	}
	if p.leftOut != nil {
		ordinary.Gaps = append(ordinary.Gaps, p.leftOut(ordinary)...)
	}
	return nil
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
			if m.Hook.On(event) && kube.RunsToEnd(m.Ref) && !off && r.Environment.Traits.RunsHooks {
				hooks = append(hooks, &r.Release.Manifests[i])
			}
		}
	}
	return hooks
}
