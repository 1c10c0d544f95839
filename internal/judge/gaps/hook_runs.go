package gaps

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// hookRun is one run of a hook, with its release.
type hookRun struct {
	rel *index.Release
	*index.HookRun
}

// gaps returns the ways in which this execution of the hook differs from one on a production cluster. Some elements may be
// nil.
func (h hookRun) gaps() []*Gap {
	all := h.startGaps()
	for _, container := range h.Containers() {
		all = slices.Concat(all, h.imageGaps(container), h.logGaps(container))
	}
	return append(all, h.networkGap())
}

// subject begins a sentence about the hook, as in "Job/cleanup, a post-delete hook,".
func (h hookRun) subject() string { return h.Ref.String() + ", " + describe.Hook(h.Manifest) + "," }

// missedWorkMayCause reports whether a fault may come from the hook not having created or deleted something.
func (h hookRun) missedWorkMayCause(draft *finding.Draft) bool {
	serviceAccount := h.ServiceAccount()
	return h.RanInUninstall() && couldHaveCleanedUp(h.rel, serviceAccount, draft) || couldHaveCreated(h.rel, serviceAccount, draft)
}

// hindranceGap returns the gap for a hook that the test cluster kept from doing its work.
func (h hookRun) hindranceGap(format string, args ...any) *Gap {
	gap := newGap(catalog.HookNotRun, h.Ref, "%s %s", h.subject(), fmt.Sprintf(format, args...))
	gap.Blocking = h.RanInUninstall() || !h.Succeeded
	gap.mayCause = func(draft *finding.Draft) bool {
		// What the hook needs and the chart does not provide is missing on any cluster.
		isHooksFailure := draft.Hook == h.HookRun && !draft.HasRole(catalog.MissingServiceAccount|catalog.MissingDependency)
		return isHooksFailure || draft.Phase == h.Phase || h.missedWorkMayCause(draft)
	}
	return gap
}

// startGaps returns the gaps for a hook whose pod could not start because the test cluster lacked its image or a suitable
// node.
func (h hookRun) startGaps() []*Gap {
	if h.Object == nil || h.Succeeded {
		return nil
	}
	var all []*Gap
	if obstacle, found := analysis.UnavailableImage(h.Object); found {
		all = append(all, h.hindranceGap("%s", describePullFailure(obstacle)))
	}
	// If the nodes have enough CPU and memory for any reasonable pod, a hook that does not fit on one is itself at fault.
	obstacle, found := h.Object.NoSuitableNode()
	if found && (!h.rel.Environment.Capabilities.RoomyNodes || needsSpecialNode.MatchString(obstacle.Message)) {
		all = append(all, h.hindranceGap("did not run: %s", describeMissingNode(obstacle)))
	}
	return all
}

// imageGaps returns the gaps for a container that did not run from its own image.
func (h hookRun) imageGaps(container index.Container) []*Gap {
	switch container.Mode {
	case record.ModeSimulated:
		image, _, _ := strings.Cut(container.Image, "@")
		gap := newGap(catalog.HookNotRun, h.Ref, "%s was simulated, since its image %s is not at hand: "+
			"what it would create or delete is not known. Allow pulls, load the image, or use --cluster kind.", h.subject(), image)
		gap.Blocking = h.RanInUninstall()
		gap.mayCause = h.missedWorkMayCause
		return []*Gap{gap}
	case record.ModeToolbox:
		all := []*Gap{newGap(catalog.HookInToolbox, h.Ref, "%s ran in the toolbox, not in its image %s.", h.subject(), container.Image)}
		if line := analysis.MissingFromImage(container); line != "" {
			all = append(all, h.hindranceGap("needs something that its own image may have and the toolbox has not: %s.",
				prose.Clause(line)))
		}
		return all
	}
	return nil
}

// logGaps returns the gaps for a container whose log is not complete.
func (h hookRun) logGaps(container index.Container) []*Gap {
	var all []*Gap
	if container.LogLost != "" {
		gap := newGap(catalog.LogLost, h.Ref, "The log of %s was lost: %s.", h.Ref, prose.Clause(container.LogLost))
		gap.Blocking = h.RanInUninstall()
		all = append(all, gap)
	}
	if slices.ContainsFunc(container.Log, func(line record.Line) bool { return line.Cut > 0 }) {
		all = append(all, newGap(catalog.LogCut, h.Ref, "The log of %s was too long, and part of it was not kept.", h.Ref))
	}
	return all
}

// networkGap returns a gap if the hook needed a network or a running workload that the embedded cluster lacks, or else nil.
func (h hookRun) networkGap() *Gap {
	if h.rel.Environment.Capabilities.ServiceNetwork {
		return nil
	}
	containers := h.Containers()
	isNetworkError := func(line record.Line) bool {
		return (h.FailedItsPhase() || logline.IsError(line.Text)) && logline.IsNetworkFailure(line.Text)
	}
	for _, container := range containers {
		if slices.ContainsFunc(container.Log, isNetworkError) {
			return h.hindranceGap("needs a network, which the embedded cluster does not have. %s", suggestKind)
		}
	}
	if h.FailedItsPhase() && len(containers) > 0 && len(h.rel.SimulatedPods()) > 0 && h.mayHaveWaitedForWorkload() {
		return h.hindranceGap("waited in vain, maybe for a workload that was only simulated. %s", suggestKind)
	}
	return nil
}

// mayHaveWaitedForWorkload reports whether the hook connected to a pod or ran out of time, and did not simply fail.
func (h hookRun) mayHaveWaitedForWorkload() bool {
	if slices.ContainsFunc(h.Requests(), analysis.CallsKubelet) {
		return true
	}
	crashes := h.Crashes()
	if len(crashes) == 0 {
		// A sidecar, or a PVC that the release's pods still mount, holds a hook up on any cluster.
		_, hasSidecar := h.Sidecar()
		return !hasSidecar && analysis.PVCAwaitedBy(h.rel, h.HookRun) == nil
	}
	return slices.ContainsFunc(crashes[0].Log, func(line record.Line) bool {
		// "?timeout=30s" in a URL is a setting, and does not say that time ran out.
		text := strings.ReplaceAll(strings.ToLower(line.Text), "timeout=", "")
		return prose.Mentions(text, "timed out", "timeout")
	})
}
