package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func hookGaps(rel *index.Release) []gap {
	var all []gap
	for _, h := range rel.Hooks {
		for _, g := range gapsOfHook(rel, h) {
			g.object = h.Ref
			all = append(all, g)
		}
	}
	for _, m := range rel.Manifests.All {
		off := rel.UninstallHooksOff && m.Hook.On("pre-delete", "post-delete") ||
			rel.InstallHooksOff && rel.Environment.Traits.RunsHooks && m.Hook.On("pre-install", "post-install")
		if off && kube.IsJobOrPod(m.Ref) {
			all = append(all, gap{message: fmt.Sprintf("%s, %s, did not run: this scenario runs no such hooks.", m.Ref, about(m)), kind: hookNotRun, object: m.Ref})
		}
	}
	if rel.Probe != "" {
		return all
	}
	if all = append(all, hooksOfOtherEvents(rel)...); ran(rel, record.ProbePlanted) {
		return all
	}
	for _, s := range rel.HookQueries() {
		// Where it missed something that stayed, the finding says more than the gap.
		missed := func(o *index.Object) bool { return s.InScope(o) && o.Survived() && rel.ShouldBeGone(o) }
		if s.Hook.RanInUninstall() && rel.FoundNothingToDelete(s) && !slices.ContainsFunc(rel.Objects.OfKind(kube.KindOf(s.Scope)), missed) {
			all = append(all, gap{kind: selectorIdle, object: s.Hook.Ref, message: fmt.Sprintf(
				"%s found no %s with %s, so its cleanup was not exercised. Add an afterInstall %s with the labels %s.",
				s.Hook.Ref, s.Resource, s.Selector, s.Scope.Kind, exampleLabels(s))})
		}
	}
	return all
}

func ran(rel *index.Release, probe record.Probe) bool {
	return slices.ContainsFunc(rel.Probes, func(r *record.Recording) bool { return r != nil && r.Probe == probe })
}

// hooksOfOtherEvents tells of those that no lifecycle has run, since it takes an upgrade or a rollback.
func hooksOfOtherEvents(rel *index.Release) (all []gap) {
	for _, m := range rel.Manifests.All {
		if m.Hook == nil || !kube.IsJobOrPod(m.Ref) || !rel.Environment.Traits.RunsHooks || m.Hook.On("pre-install", "post-install", "pre-delete", "post-delete") {
			continue
		}
		probe := record.ProbeRollback
		if m.Hook.On("pre-upgrade", "post-upgrade") {
			probe = record.ProbeUpgrade
		}
		if !ran(rel, probe) && !ran(rel, record.ProbeRollback) {
			all = append(all, gap{kind: hookNotRun, object: m.Ref, message: fmt.Sprintf("%s, %s, did not run. Use --probes %s to see it.", m.Ref, about(m), probe)})
		}
	}
	return all
}

func gapsOfHook(rel *index.Release, h *index.HookRun) []gap {
	var all []gap
	name := h.Ref.String() + ", " + about(h.Manifest) + ","
	// spoiled is for a hook that went wrong through no fault of its own.
	spoiled := func(message string) {
		all = append(all, gap{message: message, kind: hookNotRun, blocking: h.RanInUninstall() || !h.Succeeded, explains: func(f *fault) bool {
			own := f.hook == h && f.Check != hookServiceAccount && f.Check != hookDependency
			return own || f.phase == h.Phase || h.RanInUninstall() && couldRemove(rel, h.ServiceAccount(), f) || couldCreate(rel, h.ServiceAccount(), f)
		}})
	}
	if h.Object != nil && !h.Succeeded {
		if b, troubled := h.Object.ImageObstacle(); troubled && !b.WrongImage() {
			spoiled(noImage(name, b))
		}
		// A hook that fits on no roomy node is at fault itself.
		if b, crowded := h.Object.NoSuitableNode(); crowded && (!rel.Environment.Capabilities.RoomyNodes || specialNode.MatchString(b.Message)) {
			spoiled(fmt.Sprintf("%s did not run: %s", name, tooSmall(b)))
		}
	}
	containers := h.Containers()
	for _, c := range containers {
		switch c.Mode {
		case record.ModeSimulated:
			image, _, _ := strings.Cut(c.Image, "@")
			all = append(all, gap{
				message: fmt.Sprintf("%s was simulated, since its image %s is not at hand: what it would create or delete is not known. Allow pulls, load the image, or use --cluster kind.", name, image),
				kind:    hookNotRun, blocking: h.RanInUninstall(),
				explains: func(f *fault) bool {
					return h.RanInUninstall() && couldRemove(rel, h.ServiceAccount(), f) || couldCreate(rel, h.ServiceAccount(), f)
				},
			})
		case record.ModeToolbox:
			all = append(all, gap{message: fmt.Sprintf("%s ran in the toolbox, not in its image %s.", name, c.Image), kind: hookInToolbox})
			if line := lacking(c); line != "" {
				spoiled(fmt.Sprintf("%s needs something that its own image may have and the toolbox has not: %s.", name, prose.Clause(line)))
			}
		}
		if c.LogLost != "" {
			all = append(all, gap{message: fmt.Sprintf("The log of %s was lost: %s.", h.Ref, prose.Clause(c.LogLost)), kind: logLost, blocking: h.RanInUninstall()})
		}
		if slices.ContainsFunc(c.Log, func(line record.Line) bool { return line.Cut > 0 }) {
			all = append(all, gap{message: fmt.Sprintf("The log of %s was too long, and part of it was not kept.", h.Ref), kind: logCut})
		}
	}
	if rel.Environment.Capabilities.ServiceNetwork {
		return all
	}
	for _, c := range containers {
		for _, line := range c.Log {
			if (h.FailedItsPhase() || logline.Is(line.Text)) && logline.Network(line.Text) {
				spoiled(fmt.Sprintf("%s needs a network, which the embedded cluster does not have.%s", name, useKind))
				return all
			}
		}
	}
	if h.FailedItsPhase() && len(containers) > 0 && len(rel.SimulatedPods()) > 0 && waitedInVain(rel, h) {
		spoiled(fmt.Sprintf("%s waited in vain, maybe for a workload that was only simulated.%s", name, useKind))
	}
	return all
}

// lacking returns the line with which a container says that a program or file is not in its image.
func lacking(c index.Container) string {
	if c.ExitCode != 0 && (c.Reason == "StartError" || c.Reason == "ContainerCannotRun") {
		return c.Message
	}
	for _, line := range c.Log {
		if logline.Classify(line.Text) == logline.NoCommand || c.ExitCode != 0 && strings.Contains(line.Text, "No such file or directory") {
			return line.Text
		}
	}
	return ""
}

// waitedInVain reports whether a hook ran out of time, or spoke to a pod, rather than failed by itself.
func waitedInVain(rel *index.Release, h *index.HookRun) bool {
	for _, pod := range h.Pods {
		if slices.ContainsFunc(pod.Requests, func(r *record.Request) bool {
			return r.Code != 403 && slices.Contains([]string{"exec", "proxy", "portforward"}, r.Subresource)
		}) {
			return true
		}
	}
	crashes := h.Crashes()
	if len(crashes) == 0 {
		// A claim that the release's pods mount holds a hook up on any cluster.
		return sidecarFault(rel, h) == nil && !slices.ContainsFunc(rel.Objects.OfKind(kube.PVC), func(claim *index.Object) bool {
			return claim.Survived() && slices.Contains(h.Pods, rel.Objects.Pod(claim.Deleted.By.Pod))
		})
	}
	return slices.ContainsFunc(crashes[0].Log, func(line record.Line) bool {
		// A URL's "?timeout=30s" is a setting, and no time has run out.
		return prose.Mentions(strings.ReplaceAll(strings.ToLower(line.Text), "timeout=", ""), "timed out", "timeout")
	})
}
