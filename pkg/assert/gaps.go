package assert

import (
	"fmt"
	"slices"
	"strings"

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

// clusterFailure is a gap that could have caused any fault but one in the manifests.
func clusterFailure(message string) gap {
	return gap{message: message, blocking: true, explains: func(f *fault) bool { return !f.static }}
}

const useKind = " Use --cluster kind to see it."

func (v *view) gaps() []gap {
	return slices.Concat(v.harnessGaps(), v.machineGaps(), v.phaseGaps(), v.hookGaps(), v.workloadGaps(), v.clusterGaps())
}

func (v *view) harnessGaps() []gap {
	var all []gap
	for _, g := range v.Gaps {
		switch {
		case g.Blocking:
			all = append(all, clusterFailure(g.Message))
		case strings.Contains(g.Message, "stand-in"):
			all = append(all, gap{message: g.Message, state: "stand-in CRDs"})
		default:
			all = append(all, gap{message: g.Message})
		}
	}
	if v.Probe != "" && !slices.Contains(record.Probes(), v.Probe) {
		all = append(all, gap{message: "Nothing was judged, since the probe is of a later release: upgrade lifecycle.", blocking: true})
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
			all = append(all, clusterFailure(what))
		case p.Name == record.PhaseAfterInstall:
			all = append(all, gap{message: what, blocking: true, explains: func(f *fault) bool {
				return f.survivor != nil && f.survivor.Party == record.PartyUser || f.hook != nil && f.hook.deletes() && f.Check != rbacDenied
			}})
		case p.Name == record.PhaseInstall && v.Probe != "" && !counts(installFailed, v.Probe), p.Name == record.PhaseInstall && v.Probe == record.ProbeUpgrade:
			all = append(all, clusterFailure(what))
		case p.Name == record.PhaseNeighbour:
			all = append(all, gap{message: "A neighbour could not be installed, so harm to it would not show: " + clause(phaseError(p)) + ".", noun: "neighbour", state: "not installed"})
		}
	}
	return all
}

// couldCreate reports whether an account might have made what a fault lacked, had its pod really run.
func (v *view) couldCreate(account record.Ref, f *fault) bool {
	return f.awaited != nil && v.may(account, *f.awaited, "create")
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
			all = append(all, gap{message: o.String() + " names a backend that was never called: the embedded cluster has no Service network.", noun: "webhook", state: "not called"})
		}
	}
	// The operator behind a stand-in CRD would have made Secrets and cleared finalizers.
	for _, crd := range v.byKind[crdKind] {
		if crd.Party == record.PartyHarness {
			used := len(v.instances(crd)) > 0
			all = append(all, gap{explains: func(f *fault) bool {
				return used && f.awaited != nil || f.Check == stuckFinalizer && v.definitionOf(f.Object) == crd.Ref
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
