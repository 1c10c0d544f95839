package leftovers

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// leftoverTests returns a note for each object that "helm test" created, and that nothing would remove even if the tests passed.
func leftoverTests(rel *index.Release) []*finding.Draft {
	var drafts []*finding.Draft
	for _, o := range rel.Objects.All {
		m := rel.TestManifestOf(o)
		if m == nil || !o.Survived() || slices.Contains(m.Hook.DeletePolicies, kube.HookSucceeded) || runningTTL(o) != nil {
			continue
		}
		draft := finding.New(rel, rel.Manifests.InstalledRef(m))
		draft.Severity = finding.Note
		draft.About = "a test hook"
		draft.Source = m.Source
		draft.Where.UID = o.UID
		draft.Describe("test", "After helm test it outlives the release, since it lacks the hook-succeeded delete policy.")
		draft.AddEvent(o.Created.At, "helm test created it; its delete policy is %s", prose.List(kube.DeletePolicies(m.Hook), "and"))
		draft.Advise("Add hook-succeeded to its delete policy, unless `helm test --logs` must find it.")
		draft.Propose(remedy.AddDeletePolicy(m, kube.HookSucceeded))
		drafts = append(drafts, draft)
	}
	return drafts
}
