package coverage

import (
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// notRun describes a hook that did not run.
func (t *Tally) notRun(h *hook) Hook {
	described := Hook{Object: h.Ref, Source: h.Source, Rendered: h.progress >= rendered, Values: h.Settings}
	described.Object.Namespace = "" // it may be random
	described.Message = describe.WaitingHook(h.WaitingHook)
	if about := describe.Hook(&h.Manifest); about != "" {
		described.Events = h.Hook.Events
		described.Message += ", " + about + ","
	}
	described.Message += " " + t.whyNotRun(h)
	if h.progress >= rendered && len(h.Settings) > 0 {
		described.Message += " It waits for " + h.Settings.String() + "."
	}
	return described
}

// whyNotRun returns the end of a sentence about a hook that did not run.
func (t *Tally) whyNotRun(h *hook) string {
	switch {
	case h.progress == notRendered && h.Obstacle != "":
		return "did not render: it waits for " + describe.Awaited(h.WaitingHook) + " (" + prose.Clause(h.Obstacle) + ")."
	case h.progress == notRendered:
		return "did not render: it waits for " + describe.Awaited(h.WaitingHook) + "."
	case h.progress == simulated:
		return "was simulated, since its image is not at hand."
	case h.progress == created:
		return "was created, but no container of it started."
	case h.Hook.On("pre-install", "post-install", "pre-delete", "post-delete", "test", kube.SyncEvent):
		return "was rendered, but no lifecycle ran it."
	case h.Hook.On(kube.SyncFailEvent):
		return "runs only after a failed sync."
	case h.Hook.On("pre-upgrade", "post-upgrade"):
		return "runs only with --probes upgrade."
	}
	return "runs only with --probes rollback."
}
