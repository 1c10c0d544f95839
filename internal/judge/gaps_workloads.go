package judge

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func workloadGaps(rel *index.Release) []gap {
	var all []gap
	for _, pod := range rel.SimulatedPods() {
		account, name := pod.ServiceAccount(), pod.AuthoredRef()
		if pod.TopOwner().Is(kube.CronJob) {
			all = append(all, gap{kind: cronJobNotRun, object: name, message: name.String() + " was simulated, since its image is not at hand: its program did not run."})
			continue
		} else if !rel.RBAC().CanWrite(account) {
			all = append(all, gap{message: name.String() + " was simulated: its program did not run.", kind: workloadSimulated, object: name})
			continue
		}
		all = append(all, gap{
			message: name.String() + " was simulated, and may write to the cluster: what it would create, delete or be refused is not known. Use --cluster kind, or choose with the scenario's \"workloads\".",
			kind:    controllerNotRun, object: name, blocking: rel.Environment.FellBack,
			explains: func(f *fault) bool {
				// A user who chose to simulate still wants to hear of leftovers, but no finalizer can clear without its controller.
				return couldCreate(rel, account, f) || (rel.Environment.FellBack && f.Check != leftoverHook || f.Check == stuckFinalizer) && couldRemove(rel, account, f)
			},
		})
	}
	for _, o := range rel.Objects.All {
		if !rel.Owns(o) && o.Party != record.PartyNeighbour || o.IsHook() || !outermostWorkload(o) {
			continue
		}
		if o.Is(kube.CronJob) {
			all = append(all, cronJobGaps(rel, o)...)
			continue
		}
		if b, troubled := o.ImageObstacle(); troubled && !b.WrongImage() {
			phase := rel.PhaseAt(o.Created.At)
			all = append(all, gap{
				message: noImage(o.String(), b),
				kind:    workloadNotRun, object: o.Ref, blocking: index.PhaseFailed(phase) || !prose.Mentions(b.Reason+b.Message, "Never"),
				explains: func(f *fault) bool {
					return f.phase != nil && f.phase.Name != record.PhaseUninstall || f.awaited != nil || f.Check == stuckFinalizer
				},
			})
		}
		if b, crowded := o.NoSuitableNode(); crowded {
			all = append(all, gap{
				message: o.String() + " did not run in full: " + tooSmall(b), kind: workloadNotRun, object: o.Ref,
				// A neighbour may want the very ports that the release has, and that is told as a gap of its own.
				blocking: index.PhaseFailed(rel.PhaseAt(o.Created.At)) && rel.PhaseAt(o.Created.At).Name != record.PhaseNeighbour,
				explains: func(f *fault) bool { return f.phase != nil && f.phase.Name != record.PhaseUninstall },
			})
		} else if rel.Owns(o) {
			all = append(all, neverStarted(rel, o)...)
		}
		if slices.ContainsFunc(o.Pods(), func(pod *index.Object) bool {
			return slices.ContainsFunc(pod.Containers, func(c index.Container) bool { return c.Mode == record.ModeToolbox })
		}) && rel.Owns(o) {
			all = append(all, gap{message: o.String() + " ran in the toolbox, not in its own image.", kind: workloadInToolbox, object: o.Ref})
		}
		for _, pod := range o.Pods() {
			for _, c := range pod.Containers {
				if c.Mode == record.ModeSimulated && rel.Owns(o) && pod.RanBesideSimulatedSidecar() {
					all = append(all, gap{message: fmt.Sprintf("%s ran without its container %s, which was simulated.", o.Ref, c.Name), kind: sidecarSimulated, object: o.Ref})
				}
			}
		}
		if line := wantsMore(rel, o); line != "" && index.PhaseFailed(rel.PhaseAt(o.Created.At)) {
			all = append(all, gap{
				message: fmt.Sprintf("%s failed for want of something that the embedded cluster does not have: %s.%s", o.Ref, prose.Clause(line), useKind),
				kind:    gapKind{name: workloadNotRun.name}, object: o.Ref, blocking: true,
				explains: func(f *fault) bool { return f.phase != nil && f.phase.Name != record.PhaseUninstall },
			})
		}
	}
	return all
}

// outermostWorkload reports whether an object is a workload that no other owns. An operator's has an owner of another kind.
func outermostWorkload(o *index.Object) bool {
	chain := o.OriginChain()
	owners := chain[1 : slices.Index(chain, o.TopOwner())+1]
	return kube.IsWorkload(o.Ref) && !slices.ContainsFunc(owners, func(owner *index.Object) bool { return kube.IsWorkload(owner.Ref) })
}

// noImage words the gap of a workload or hook whose image did not come, through no known fault of the chart.
func noImage(name string, b diagnose.Obstacle) string {
	text := fmt.Sprintf("%s did not run, since its image is not available: %s.", name, prose.Clause(b.Message))
	switch b.PullFault() {
	case logline.LoginRefused:
		text += " The registry wants a login, as it also may for a name that is wrong. Give the pod a pull secret, or load the image with --load-image."
	case logline.OtherPlatform:
		text += " It is not built for the node's platform. Load one that is with --load-image, or name another in \"images\"."
	}
	return text
}

// cronJobGaps says why a CronJob's one run shows less than it might. None of that blocks a verdict.
func cronJobGaps(rel *index.Release, o *index.Object) []gap {
	reason := wantsMore(rel, o)
	if b, troubled := o.ImageObstacle(); troubled && !b.WrongImage() {
		reason = b.Message
	} else if b, crowded := o.NoSuitableNode(); crowded {
		reason = b.Message
	} else if reason == "" && slices.ContainsFunc(o.Pods(), func(pod *index.Object) bool {
		return len(pod.Containers) > 0 && !pod.Succeeded() && len(pod.Crashes()) == 0
	}) {
		reason = "it was still working when the uninstall began"
	} else if reason == "" && len(o.Obstacles()) == 0 && len(o.Pods()) > 0 && !slices.ContainsFunc(o.Pods(), started) {
		reason = "it had not started when the uninstall began"
	}
	if reason == "" || !rel.Owns(o) {
		return nil
	}
	return []gap{{kind: cronJobNotRun, object: o.Ref, message: fmt.Sprintf("%s did not run to its end: %s.", o.Ref, prose.Clause(reason))}}
}

// wantsMore returns the line with which a workload on embedded misses the network or its own image.
func wantsMore(rel *index.Release, o *index.Object) string {
	if rel.Environment.Capabilities.ServiceNetwork {
		return ""
	}
	for _, pod := range o.Pods() {
		for _, c := range pod.Containers {
			if line := lacking(c); line != "" && c.Mode == record.ModeToolbox {
				return line
			}
			if i := slices.IndexFunc(c.Log, func(line record.Line) bool { return logline.Network(line.Text) }); i >= 0 {
				return c.Log[i].Text
			}
		}
	}
	return ""
}

// started reports whether a pod got past its init containers, or failed in one.
func started(pod *index.Object) bool {
	phase := kube.Decode[corev1.Pod](pod.InstalledState()).Status.Phase
	return phase == corev1.PodRunning || phase == corev1.PodSucceeded || len(pod.Crashes()) > 0 || slices.ContainsFunc(pod.Containers, func(c index.Container) bool {
		return !slices.ContainsFunc(pod.PodSpec().InitContainers, func(init corev1.Container) bool { return init.Name == c.Name })
	})
}

// neverStarted returns a gap for a workload of whose pods none started.
func neverStarted(rel *index.Release, o *index.Object) []gap {
	pods := o.Pods()
	// A probe, or an install that failed, leaves pods no time on purpose.
	cutShort := len(o.Obstacles()) == 0 && (rel.Probe != "" || index.PhaseFailed(rel.PhaseAt(o.Created.At)))
	if _, troubled := o.ImageObstacle(); troubled || cutShort || len(pods) == 0 || slices.ContainsFunc(pods, started) {
		return nil
	}
	g := gap{message: o.String() + " never started.", kind: workloadNotRun, object: o.Ref}
	if missing := rel.MissingDependency(o); missing != nil {
		g.message = fmt.Sprintf("%s never started: it needs %s, which nothing created in this run. Whether that would be left behind is not known.", o.Ref, missing)
	}
	if rel.RBAC().CanWrite(pods[0].ServiceAccount()) {
		g.kind, g.blocking = controllerNotRun, rel.Environment.FellBack
	}
	return []gap{g}
}

// specialNode matches the want of a node with a label, or with a device such as a GPU.
var specialNode = regexp.MustCompile(`node affinity/selector|Insufficient \S+/`)

func tooSmall(b diagnose.Obstacle) string {
	reason, _, _ := strings.Cut(b.Message, " preemption:")
	if specialNode.MatchString(reason) {
		return "the test cluster has no such node as it asks for (" + prose.Clause(reason) + "), and none can stand in. Ask for none in the values."
	}
	return "the test cluster is too small for it (" + prose.Clause(reason) + "). Ask for less or for fewer replicas in the values; the embedded cluster has more room than kind."
}
