package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/lifecycle/lifecycle/internal/catalog"
	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// probe is what a probe does. Its row in package catalog says what it needs, and how it is judged.
type probe struct {
	// scripts returns its lifecycles: none where the ordinary one shows nothing for it to provoke.
	scripts func(plan *Plan, ordinary *record.Recording) []script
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

// runProbes adds the scenario's further lifecycles to the ordinary one's recording.
func (s *series) runProbes(ctx context.Context, ordinary *record.Recording) error {
	leftOut := func(format string, args ...any) {
		ordinary.Gaps = append(ordinary.Gaps, record.Gap{Kind: record.GapNotProvoked, Message: fmt.Sprintf(format, args...)})
	}
	for _, name := range s.plan.scenario.Probes {
		if reason := impossible(name, ordinary); reason != "" {
			leftOut("the %s probe was not run: %s", name, reason)
			continue
		} else if probes[name].scripts == nil {
			continue
		}
		for _, steps := range probes[name].scripts(s.plan, ordinary) {
			further, err := s.runLifecycle(ctx, name, steps)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			} else if err != nil { // bad input, which must not cost the findings so far
				leftOut("the %s probe could not run: %v", name, err)
				break
			}
			ordinary.Probes = append(ordinary.Probes, further)
		}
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
	case row.Needs.Templates && !ordinary.Environment.Traits.RendersTemplates:
		return "plain manifests cannot be installed under another name"
	}
	return ""
}

// countHooks returns how many hook Jobs and Pods a recorded release runs at those events.
func countHooks(r *record.Recording, events ...string) (n int) {
	for _, event := range events {
		for _, m := range r.Release.Manifests {
			if m.Hook.On(event) && kube.RunsToEnd(m.Ref) && !r.Release.UninstallHooksOff {
				n++
			}
		}
	}
	return n
}
