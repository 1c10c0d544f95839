package judge

import (
	"fmt"
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// gap is something that a lifecycle could not show.
type gap struct {
	kind gapKind
	// object is set if it is about one, with which its message then begins.
	object   record.Ref
	message  string
	blocking bool
	// allowed is the reason of the "allow" entry that accepts it.
	allowed string
	// quiet is set on one that is listed only if it explains a fault, since the harness has told of it already.
	quiet bool
	// explains reports whether the gap could have caused a fault. It may be nil.
	explains func(*fault) bool
}

// clusterFailure is a gap that could have caused any fault but one in the manifests.
func clusterFailure(message string) gap {
	return gap{kind: clusterFailed, message: message, blocking: true, explains: func(f *fault) bool { return !f.static }}
}

const useKind = " Use --cluster kind to see it."

func gaps(rel *index.Release) []gap {
	return slices.Concat(harnessGaps(rel), machineGaps(rel), phaseGaps(rel), hookGaps(rel), workloadGaps(rel), claimGaps(rel), clusterGaps(rel))
}

func harnessGaps(rel *index.Release) []gap {
	var all []gap
	for _, g := range rel.Gaps {
		if g.Kind == record.GapShared {
			continue // only a release that can change nothing beyond its own objects shares a cluster
		}
		told := gap{kind: gapKind{name: g.Kind}, object: g.Object, message: g.Message}
		if i := slices.IndexFunc(recordedKinds, func(kind gapKind) bool { return kind.name == g.Kind }); i >= 0 {
			told.kind = recordedKinds[i]
		}
		if g.Blocking {
			told = clusterFailure(g.Message)
		}
		all = append(all, told)
	}
	if _, known := catalog.ProbeNamed(rel.Probe); !known {
		all = append(all, gap{kind: incomplete, message: "Nothing was judged, since the probe is of a later release: upgrade lifecycle.", blocking: true})
	}
	if rel.DeclaredBy.Name != "" && rel.Phase(record.PhaseUninstall) == nil {
		return append(all, gap{kind: removalNotSeenToEnd, object: rel.DeclaredBy, message: rel.DeclaredBy.String() + " was never deleted, so its release was not uninstalled."})
	}
	if len(rel.Phases) > 0 && rel.Phase(record.PhaseUninstall) == nil && !slices.ContainsFunc(all, func(g gap) bool { return g.blocking }) && rel.Probe == "" ||
		len(rel.Phases) == 0 && len(all) == 0 {
		all = append(all, gap{kind: incomplete, message: "The recording ends before the uninstall.", blocking: true})
	}
	return all
}

func phaseGaps(rel *index.Release) []gap {
	var all []gap
	for i := range rel.Phases {
		p := &rel.Phases[i]
		if !index.PhaseFailed(p) {
			continue
		}
		what := fmt.Sprintf("The %s step failed: %s.", p.Name, prose.Clause(phaseError(p)))
		switch {
		case p.Name == record.PhasePrepare, p.Name == record.PhaseSettle, p.Stop == nil && clusterError(p.Error):
			all = append(all, clusterFailure(what))
		case p.Name == record.PhaseAfterInstall:
			all = append(all, gap{kind: incomplete, message: what, blocking: true, explains: func(f *fault) bool {
				return f.survivor != nil && f.survivor.Party == record.PartyUser || f.hook != nil && f.hook.RanInUninstall() && f.Check != rbacDenied
			}})
		case p.Name == record.PhaseInstall && (!counts(installFailed, rel) && !counts(longName, rel) || p.Start.Before(rel.Since)): // it only set the scene
			all = append(all, clusterFailure(what))
		case p.Name == record.PhaseNeighbour:
			all = append(all, gap{message: "A neighbour could not be installed, so harm to it would not show: " + prose.Clause(phaseError(p)) + ".", kind: neighbourMissing})
		}
	}
	return all
}

// couldCreate reports whether an account might have made what a fault lacked, had its pod really run.
func couldCreate(rel *index.Release, account record.Ref, f *fault) bool {
	return f.awaited != nil && rel.RBAC().May(account, *f.awaited, "create")
}

// couldRemove reports whether an account might have made a survivor go, had its pod really run.
func couldRemove(rel *index.Release, account record.Ref, f *fault) bool {
	if f.survivor == nil || f.static {
		return false
	}
	if f.Check == leftoverChange {
		return rel.RBAC().May(account, f.Object, "patch", "update")
	}
	if f.Check == stuckFinalizer {
		return rel.RBAC().CanWrite(account)
	}
	// It may also have done so through the owner, or by telling an operator.
	return slices.ContainsFunc(f.survivor.OriginChain(), func(o *index.Object) bool {
		return (o == f.survivor || o.Kind != "Pod" && o.Kind != "Job") && rel.RBAC().May(account, o.Ref, "delete", "deletecollection") ||
			o == f.survivor && f.Check != leftoverHook && rel.RBAC().May(account, o.Ref, "patch", "update")
	})
}

func clusterGaps(rel *index.Release) []gap {
	var all []gap
	if !rel.Environment.Audit && len(rel.Phases) > 0 {
		all = append(all, gap{kind: noAuditLog,
			message: "There is no audit log. Denials were read from the pods' logs, so a silent one was missed, and who created or deleted an object is not always known."})
	}
	if r := rel.Denials().Unmapped; r != nil {
		all = append(all, gap{kind: ownerNotJudged,
			message:  fmt.Sprintf("The API server did not yet know a new CRD, and refused a %s that names it as an owner.", requestText(r)),
			explains: func(f *fault) bool { return f.phase != nil }, blocking: true})
	}
	for _, o := range rel.Objects.All {
		if rel.Owns(o) && !rel.Environment.Capabilities.ServiceNetwork && len(kube.BackendServices(o.Ref, o.State)) > 0 {
			all = append(all, gap{message: o.String() + " names a backend that was never called: the embedded cluster has no Service network.", kind: webhookNotCalled, object: o.Ref})
		}
	}
	// The operator behind a stand-in CRD would have made Secrets and cleared finalizers.
	for _, crd := range rel.Objects.OfKind(kube.CRD) {
		if crd.Party == record.PartyHarness {
			used := slices.ContainsFunc(rel.Instances(crd), func(o *index.Object) bool { return o.Party != record.PartyRequired })
			all = append(all, gap{explains: func(f *fault) bool {
				return used && f.awaited != nil || f.Check == stuckFinalizer && rel.Kinds.CRDOf(f.Object) == crd.Ref
			}, message: "Nothing runs behind the stand-in for " + crd.Name + ".", kind: gapKind{name: record.GapStandIn}, quiet: true})
		}
	}
	if counts(leftover, rel) {
		for _, s := range rel.Survivors()[index.StillTerminating] {
			all = append(all, gap{message: s.String() + " was still being removed by the control plane when the recording ended.", kind: removalNotSeenToEnd, object: s.Ref})
		}
	}
	return all
}
