package assert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/errline"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func (v *view) hookGaps() []gap {
	var all []gap
	for _, h := range v.hooks {
		all = append(all, v.gapsOfHook(h)...)
	}
	for _, m := range v.rendered() {
		off := v.Release.UninstallHooksOff && m.Hook.On("pre-delete", "post-delete") ||
			v.Release.InstallHooksOff && v.usesHelm() && m.Hook.On("pre-install", "post-install")
		if off && runsPods(m.Ref) {
			all = append(all, gap{message: fmt.Sprintf("%s, %s, did not run: this scenario runs no such hooks.", m.Ref, about(m)), noun: "hook", state: "not run"})
		}
	}
	if v.Probe != "" {
		return all
	}
	for _, s := range v.sweeps() {
		// Where it missed something that stayed, the finding says more than the gap.
		missed := func(o *object) bool { return s.searched(o) && o.Survived() && v.shouldBeGone(o) }
		if v.idle(s) && !slices.ContainsFunc(v.byKind[kindOf(s.of)], missed) {
			all = append(all, gap{noun: "selector", state: "not exercised", message: fmt.Sprintf(
				"%s found no %s with %s, so its cleanup was not exercised. Add an afterInstall %s with the labels %s.",
				s.hook.ref, s.Resource, s.Selector, s.of.Kind, s.example())})
		}
	}
	return all
}

func (v *view) gapsOfHook(h *hookRun) []gap {
	var all []gap
	name := h.ref.String() + ", " + about(h.manifest) + ","
	// spoiled is for a hook that went wrong through no fault of its own.
	spoiled := func(message string) {
		all = append(all, gap{message: message, noun: "hook", state: "not run", blocking: h.deletes() || !h.succeeded, explains: func(f *fault) bool {
			own := f.hook == h && f.Check != hookServiceAccount && f.Check != hookDependency
			return own || f.phase == h.phase || h.deletes() && v.couldRemove(h.account(), f) || v.couldCreate(h.account(), f)
		}})
	}
	if h.object != nil && !h.succeeded {
		if b, troubled := v.imageTrouble(h.object); troubled && !b.wrongImage() {
			spoiled(fmt.Sprintf("%s did not run, since its image could not be had: %s.", name, clause(b.message)))
		}
		// The embedded cluster's nodes have room for any reasonable hook.
		if b, crowded := v.crowdedOut(h.object); crowded && !v.embedded() {
			spoiled(fmt.Sprintf("%s did not run: %s", name, tooSmall(b)))
		}
	}
	containers := v.hookContainers(h)
	for _, c := range containers {
		switch c.Mode {
		case record.ModeSimulated:
			image, _, _ := strings.Cut(c.Image, "@")
			all = append(all, gap{
				message: fmt.Sprintf("%s was simulated, since its image %s is not at hand: what it would create or delete is not known. Allow pulls, load the image, or use --cluster kind.", name, image),
				noun:    "hook", state: "not run", blocking: h.deletes(),
				explains: func(f *fault) bool {
					return h.deletes() && v.couldRemove(h.account(), f) || v.couldCreate(h.account(), f)
				},
			})
		case record.ModeToolbox:
			all = append(all, gap{message: fmt.Sprintf("%s ran in the toolbox, not in its image %s.", name, c.Image), noun: "hook", state: "run in the toolbox"})
			if line := lacking(c); line != "" {
				spoiled(fmt.Sprintf("%s needs something that its own image may have and the toolbox has not: %s.", name, clause(line)))
			}
		}
		if c.LogLost != "" {
			all = append(all, gap{message: fmt.Sprintf("The log of %s was lost: %s.", h.ref, clause(c.LogLost)), noun: "log", state: "lost", blocking: h.deletes()})
		}
		if slices.ContainsFunc(c.Log, func(line record.Line) bool { return line.Cut > 0 }) {
			all = append(all, gap{message: fmt.Sprintf("The log of %s was too long, and part of it was not kept.", h.ref), noun: "log", state: "cut"})
		}
	}
	if !v.embedded() {
		return all
	}
	for _, c := range containers {
		for _, line := range c.Log {
			if (h.broken() || errline.Is(line.Text)) && networkError(line.Text) {
				spoiled(fmt.Sprintf("%s needs a network, which the embedded cluster does not have.%s", name, useKind))
				return all
			}
		}
	}
	if h.broken() && len(containers) > 0 && len(v.simulated()) > 0 && v.waitedInVain(h) {
		spoiled(fmt.Sprintf("%s waited in vain, maybe for a workload that was only simulated.%s", name, useKind))
	}
	return all
}

// lacking returns the line with which a container says that a program or file is not in its image.
func lacking(c container) string {
	if c.ExitCode != 0 && (c.Reason == "StartError" || c.Reason == "ContainerCannotRun") {
		return c.Message
	}
	for _, line := range c.Log {
		if errline.Classify(line.Text) == errline.NoCommand || c.ExitCode != 0 && strings.Contains(line.Text, "No such file or directory") {
			return line.Text
		}
	}
	return ""
}

// waitedInVain reports whether a hook ran out of time, or spoke to a pod, rather than failed by itself.
func (v *view) waitedInVain(h *hookRun) bool {
	for _, pod := range h.pods {
		if slices.ContainsFunc(v.requests[pod.UID], func(r *record.Request) bool {
			return r.Code != 403 && slices.Contains([]string{"exec", "proxy", "portforward"}, r.Subresource)
		}) {
			return true
		}
	}
	crashes := v.hookCrashes(h)
	if len(crashes) == 0 {
		// A claim that the release's pods mount holds a hook up on any cluster.
		return v.sidecarFault(h) == nil && !slices.ContainsFunc(v.byKind[claimKind], func(claim *object) bool {
			return claim.Survived() && slices.Contains(h.pods, v.pod(claim.Deleted.By.Pod))
		})
	}
	return slices.ContainsFunc(crashes[0].Log, func(line record.Line) bool { return containsAny(strings.ToLower(line.Text), "timed out", "timeout") })
}
