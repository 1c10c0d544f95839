package harness

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/redact"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// variant says how a lifecycle departs from the ordinary one.
type variant struct {
	probe record.Probe
	// slowHook counts the delete hooks that run before the one to hold back.
	slowHook int
	// slowKinds linger, like claims.
	slowKinds []schema.GroupKind
}

// runProbes adds the scenario's further lifecycles to the ordinary one's recording.
func (h *Harness) runProbes(ctx context.Context, plan *Plan, r *record.Recording, secrets *redact.Secrets) error {
	for _, probe := range plan.scenario.Probes {
		if reason := impossible(probe, r); reason != "" {
			r.Gaps = append(r.Gaps, record.Gap{Message: fmt.Sprintf("the %s probe was not run: %s", probe, reason)})
			continue
		}
		for _, v := range variants(probe, r) {
			further, err := h.runLifecycle(ctx, plan, v, secrets)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			} else if err != nil { // bad input, which must not cost the findings so far
				r.Gaps = append(r.Gaps, record.Gap{Message: fmt.Sprintf("the %s probe could not run: %v", probe, err)})
				break
			}
			r.Probes = append(r.Probes, further)
		}
	}
	return nil
}

// impossible says why a probe could show nothing beyond the ordinary lifecycle's failure, or returns "".
func impossible(probe record.Probe, ordinary *record.Recording) string {
	install := ordinary.Phase(record.PhaseInstall)
	switch {
	case slices.ContainsFunc(ordinary.Gaps, func(gap record.Gap) bool { return gap.Blocking }):
		return "the ordinary lifecycle was inconclusive"
	case (install == nil || install.Error != "") && probe != record.ProbeFailedInstall:
		return "the install failed"
	case probe == record.ProbeSlowDelete && ordinary.Environment.Cluster == cluster.Existing:
		return "it needs the audit log, and would put finalizers on an existing cluster"
	case probe == record.ProbeNeighbour && ordinary.Environment.Installer == "manifests":
		return "plain manifests cannot be installed under another name"
	}
	return ""
}

// variants returns the lifecycles of a probe: none where the release has nothing for it to provoke.
func variants(probe record.Probe, ordinary *record.Recording) []variant {
	count := func(events ...string) (n int) {
		for _, event := range events {
			for _, m := range ordinary.Release.Manifests {
				kind := schema.GroupKind{Group: m.Group, Kind: m.Kind}
				if m.Hook.On(event) && (kind == kube.Job || kind == kube.Pod) && !ordinary.Release.UninstallHooksOff {
					n++
				}
			}
		}
		return n
	}
	one := []variant{{probe: probe}}
	switch probe {
	case record.ProbeReinstall: // it continues the ordinary lifecycle
		return nil
	case record.ProbeRetry:
		return one[:min(1, count("pre-delete"))]
	case record.ProbeFailedInstall, record.ProbeRestricted:
		events := []string{"pre-delete", "post-delete"}
		if probe == record.ProbeRestricted {
			events = append(events, "pre-install", "post-install")
		}
		return one[:min(1, count(events...))]
	case record.ProbeSlowHook:
		var all []variant
		for i := range count("pre-delete", "post-delete") {
			all = append(all, variant{probe: probe, slowHook: i})
		}
		return all
	case record.ProbeSlowDelete:
		one[0].slowKinds = deletedByPods(ordinary)
		return one[:min(1, len(one[0].slowKinds))]
	}
	return one
}

// deletedByPods returns the kinds that the release's pods deleted in the uninstall.
func deletedByPods(r *record.Recording) []schema.GroupKind {
	var kinds []schema.GroupKind
	uninstall := r.Phase(record.PhaseUninstall)
	for _, o := range r.Objects {
		kind, by := schema.GroupKind{Group: o.Group, Kind: o.Kind}, o.Deleted.By
		if uninstall != nil && by.Pod != "" && by.Party == record.PartyRelease && o.Deleted.At.After(uninstall.Start) && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
