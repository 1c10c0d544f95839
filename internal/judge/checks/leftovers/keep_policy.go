package leftovers

import (
	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
)

var _ = checks.Define(checks.Definition{
	Name:    "keep-policy",
	Summary: "An object stayed because of its resource policy, or because it came from crds/.",
	Doc: `
Helm leaves an object that has the annotation "helm.sh/resource-policy", whatever its value. With "keep" it says so. With
any other value, such as "delete" or an empty one, it keeps the object silently, which is the opposite of what the author
meant.

If a delete hook selects objects of that kind by the release's own labels and finds none, its selector has missed what it
is for. That is an error for a CRD from crds/, and a warning for an object with the keep policy.

Argo CD deletes no CRD. One from templates/ without the keep policy is a warning there, since Helm would delete it.

Not a fault: "keep", and the CRDs from crds/, which Helm never deletes. They are notes, so that you see what stays.

To fix it, leave the annotation out altogether when the object should go.`,
	Run: eachSurvivor(index.KeptByPolicy, explainResourcePolicy),
})

func explainResourcePolicy(rel *index.Release, survivor *index.Survivor, draft *finding.Draft) {
	draft.ProvenByManifests = true
	m := survivor.Manifest
	policy, hasPolicy := survivor.Meta.Annotations[kube.KeepAnnotation]
	switch {
	case isMissedByCleanup(rel, survivor.Object):
		draft.Describe("missed", "A delete hook is there to remove it, but it stays.")
		if survivor.Kept() {
			draft.Severity = finding.Warning
		}
		blameSelector(rel, draft, survivor.Object)
		if rel.HoldsData(survivor.Object) {
			draft.WarnOfDataLoss(allowItToStay)
		}
	case m == nil || m.FromCRDs || survivor.Kept():
		draft.Describe("by-design", "It stays by design: it has the keep policy or comes from crds/.").AdviseNothing()
	case survivor.Is(kube.CRD) && rel.Environment.Traits.KeepsCRDs:
		draft.Describe("crd", "It is a CRD, and %s deletes none.", describe.Installer(rel))
		draft.Severity = finding.Warning
		if !hasPolicy {
			draft.InstallerDifference = "Helm would delete it, as an ordinary object"
		}
		analysis.AdviseKeeping(draft, m)
		draft.AddAdvice("It then stays under every installer. Tell users to delete it themselves.")
	default:
		draft.Describe("other-value", `Its %s is not "keep", but any value makes %s keep it, and silently.`,
			kube.KeepAnnotation, describe.Installer(rel))
		draft.AddFact("%s: %q", kube.KeepAnnotation, policy)
		draft.Advise(`Leave the annotation out when it should go, or write "keep" when it should stay.`)
		draft.Propose(remedy.RemoveAnnotation(m, kube.KeepAnnotation))
		if rel.HoldsData(survivor.Object) {
			draft.WarnOfDataLoss(`To keep it, write "keep".`)
		}
	}
}
