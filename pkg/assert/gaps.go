package assert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/errline"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// gap is something that a lifecycle could not show.
type gap struct {
	message string
	// noun and state sum it up in a headline, as in "2 controllers not run".
	noun, state string
	blocking    bool
	// explains reports whether the gap could have caused a fault. It may be nil.
	explains func(*fault) bool
}

const useKind = " Use --cluster kind to see it."

func (v *view) gaps() []gap {
	return slices.Concat(v.harnessGaps(), v.phaseGaps(), v.hookGaps(), v.workloadGaps(), v.clusterGaps())
}

func (v *view) harnessGaps() []gap {
	var all []gap
	for _, g := range v.Gaps {
		switch {
		case g.Blocking:
			all = append(all, gap{message: g.Message, blocking: true, explains: func(f *fault) bool { return !f.static }})
		case strings.Contains(g.Message, "stand-in"):
			all = append(all, gap{message: g.Message, noun: "CRD", state: "stood in for"})
		default:
			all = append(all, gap{message: g.Message})
		}
	}
	if len(v.Phases) > 0 && v.Phase(record.PhaseUninstall) == nil && !slices.ContainsFunc(all, func(g gap) bool { return g.blocking }) && v.Probe == "" ||
		len(v.Phases) == 0 && len(all) == 0 {
		all = append(all, gap{message: "The recording ends before the uninstall.", blocking: true})
	}
	return all
}

func (v *view) phaseGaps() []gap {
	var all []gap
	for i := range v.Phases {
		p := &v.Phases[i]
		if !failed(p) {
			continue
		}
		what := fmt.Sprintf("The %s step failed: %s.", p.Name, clause(phaseError(p)))
		switch {
		case p.Name == record.PhasePrepare, p.Name == record.PhaseSettle, p.Stop == nil && clusterError(p.Error):
			all = append(all, gap{message: what, blocking: true, explains: func(f *fault) bool { return !f.static }})
		case p.Name == record.PhaseAfterInstall:
			all = append(all, gap{message: what, blocking: true, explains: func(f *fault) bool {
				return f.survivor != nil && f.survivor.Party == record.PartyUser || f.hook != nil && f.hook.deletes() && f.Check != rbacDenied
			}})
		case p.Name == record.PhaseInstall && v.Probe != "" && !counts(installFailed, v.Probe), p.Name == record.PhaseInstall && v.Probe == record.ProbeUpgrade:
			all = append(all, gap{message: what, blocking: true, explains: func(f *fault) bool { return !f.static }})
		case p.Name == record.PhaseNeighbour:
			all = append(all, gap{message: "A neighbour could not be installed, so harm to it would not show: " + clause(phaseError(p)) + ".", noun: "neighbour", state: "not installed"})
		}
	}
	return all
}

// couldRemove reports whether an account might have made a survivor go, had its pod really run.
func (v *view) couldRemove(account record.Ref, f *fault) bool {
	if f.survivor == nil || f.static {
		return false
	}
	if f.Check == stuckFinalizer {
		return v.rbac().writes(account)
	}
	// It may also have done so through the owner, or by telling an operator.
	return slices.ContainsFunc(f.survivor.chain(), func(o *object) bool {
		return (o == f.survivor || o.Kind != "Pod" && o.Kind != "Job") && v.may(account, o.Ref, "delete", "deletecollection") ||
			o == f.survivor && f.Check != leftoverHook && v.may(account, o.Ref, "patch", "update")
	})
}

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
		if v.idle(s) {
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
			return own || f.phase == h.phase || h.deletes() && v.couldRemove(h.account(), f) || !h.deletes() && f.awaited
		}})
	}
	if h.object != nil && !h.succeeded {
		if b, troubled := v.imageTrouble(h.object); troubled && !b.wrongImage() {
			spoiled(fmt.Sprintf("%s did not run, since its image could not be had: %s.", name, clause(b.message)))
		}
	}
	containers := v.hookContainers(h)
	for _, c := range containers {
		switch c.Mode {
		case record.ModeSimulated:
			all = append(all, gap{
				message: fmt.Sprintf("%s was simulated as succeeding, since its image %s is not at hand. Allow pulls, load the image, or use --cluster kind.", name, c.Image),
				noun:    "hook", state: "not run", blocking: h.deletes(),
				explains: func(f *fault) bool {
					return h.deletes() && v.couldRemove(h.account(), f) || f.awaited && v.rbac().writes(h.account())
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
			return claim.Survived() && slices.Contains(h.pods, v.byUID[claim.Deleted.By.Pod])
		})
	}
	return slices.ContainsFunc(crashes[0].Log, func(line record.Line) bool { return containsAny(strings.ToLower(line.Text), "timed out", "timeout") })
}

// simulated returns one simulated pod for each workload or ordinary Job of the release or its requirements.
func (v *view) simulated() []*object {
	var pods []*object
	seen := map[*object]bool{}
	for _, pod := range v.byKind[podKind] {
		if pod.Party != record.PartyRelease && pod.Party != record.PartyRequired || isHookState(pod) || isHook(pod.top()) || seen[pod.top()] {
			continue
		}
		if slices.ContainsFunc(v.containers[pod.UID], func(c container) bool { return c.Mode == record.ModeSimulated }) {
			seen[pod.top()] = true
			pods = append(pods, pod)
		}
	}
	slices.SortStableFunc(pods, func(a, b *object) int { return compareRefs(a.top().Ref, b.top().Ref) })
	return pods
}

func (v *view) workloadGaps() []gap {
	var all []gap
	for _, pod := range v.simulated() {
		account, name := accountOfPod(pod), v.written(pod)
		if !v.rbac().writes(account) {
			all = append(all, gap{message: name.String() + " was simulated: its program did not run.", noun: "workload", state: "simulated"})
			continue
		}
		all = append(all, gap{
			message: name.String() + " was simulated, and may write to the cluster: what it would create, delete or be refused is not known. Use --cluster kind, or choose with the scenario's \"workloads\".",
			noun:    "controller", state: "not run", blocking: v.Environment.FellBack,
			explains: func(f *fault) bool {
				// A user who chose to simulate still wants to hear of leftovers, but no finalizer can clear without its controller.
				return f.awaited || (v.Environment.FellBack && f.Check != leftoverHook || f.Check == stuckFinalizer) && v.couldRemove(account, f)
			},
		})
	}
	for _, o := range v.objects {
		if o.Party != record.PartyRelease && o.Party != record.PartyNeighbour || o.top() != o || isHook(o) || podSpec(o.Ref, nil) == nil {
			continue
		}
		if b, troubled := v.imageTrouble(o); troubled && !b.wrongImage() {
			phase := v.phaseAt(o.Created.At)
			all = append(all, gap{
				message: fmt.Sprintf("%s did not run, since its image could not be had: %s.", o.Ref, clause(b.message)),
				noun:    "workload", state: "not run", blocking: failed(phase) || !containsAny(b.reason+b.message, "Never"),
				explains: func(f *fault) bool {
					return f.phase != nil && f.phase.Name != record.PhaseUninstall || f.awaited || f.Check == stuckFinalizer
				},
			})
		}
		if slices.ContainsFunc(o.pods(), func(pod *object) bool {
			return slices.ContainsFunc(v.containers[pod.UID], func(c container) bool { return c.Mode == record.ModeToolbox })
		}) && o.Party == record.PartyRelease {
			all = append(all, gap{message: o.String() + " ran in the toolbox, not in its own image.", noun: "workload", state: "run in the toolbox"})
		}
		if line := v.wantsMore(o); line != "" && failed(v.phaseAt(o.Created.At)) {
			all = append(all, gap{
				message: fmt.Sprintf("%s failed for want of something that the embedded cluster does not have: %s.%s", o.Ref, clause(line), useKind), blocking: true,
				explains: func(f *fault) bool { return f.phase != nil && f.phase.Name != record.PhaseUninstall },
			})
		}
	}
	return all
}

// wantsMore returns the line with which a workload on embedded misses the network or its own image.
func (v *view) wantsMore(o *object) string {
	if !v.embedded() {
		return ""
	}
	for _, pod := range o.pods() {
		for _, c := range v.containers[pod.UID] {
			if line := lacking(c); line != "" && c.Mode == record.ModeToolbox {
				return line
			}
			if i := slices.IndexFunc(c.Log, func(line record.Line) bool { return networkError(line.Text) }); i >= 0 {
				return c.Log[i].Text
			}
		}
	}
	return ""
}

func (v *view) clusterGaps() []gap {
	var all []gap
	if !v.Environment.Audit && len(v.Phases) > 0 {
		all = append(all, gap{state: "no audit log",
			message: "There is no audit log. Denials were read from the pods' logs, so a silent one was missed, and who created or deleted an object is not always known."})
	}
	if r := v.denials().unmapped; r != nil {
		all = append(all, gap{noun: "owner reference", state: "not judged",
			message:  fmt.Sprintf("The API server did not yet know a new CRD, and refused a %s that names it as an owner.", requestText(r)),
			explains: func(f *fault) bool { return f.phase != nil }, blocking: true})
	}
	for _, o := range v.objects {
		if o.Party == record.PartyRelease && v.embedded() && len(backends(o.Ref, o.State)) > 0 {
			all = append(all, gap{message: o.String() + " was stored but never called: the embedded cluster has no Service network.", noun: "webhook", state: "not called"})
		}
	}
	// The operator behind a stand-in CRD would have made Secrets and cleared finalizers.
	for _, crd := range v.byKind[crdKind] {
		if crd.Party == record.PartyHarness {
			all = append(all, gap{explains: func(f *fault) bool {
				return f.awaited || f.Check == stuckFinalizer && v.definitionOf(f.Object) == crd.Ref
			}, message: "Nothing runs behind the stand-in for " + crd.Name + ".", state: silent})
		}
	}
	if counts(leftover, v.Probe) {
		for _, s := range v.survivors()[unsettled] {
			all = append(all, gap{message: s.String() + " was still being removed by the control plane when the recording ended.", noun: "removal", state: "not seen to end"})
		}
	}
	return all
}

// silent marks a gap that is listed only if it explains a fault, since the harness has told of it already.
const silent = "silent"
