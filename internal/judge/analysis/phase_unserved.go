package analysis

import (
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// unservedKindDraft returns the draft for an object whose kind got its CRD only during Argo CD's sync.
func unservedKindDraft(rel *index.Release, phase *record.Phase) *finding.Draft {
	draft := finding.New(rel, phase.Unserved)
	draft.Describe("unserved-kind", "The %s failed because the CRD of its kind is made only while the sync runs.", phase.Name)
	draft.InstallerDifference = "it starts no sync while the kind of one of its objects, hooks included, is not served"
	draft.Advise("Give it the sync option `%s`, or put the CRD among the Application's objects.", kube.SkipDryRunOption)
	m := rel.Manifests.Get(phase.Unserved)
	if m != nil && kube.Metadata(m.Body).Annotations[kube.SyncOptionsAnnotation] != "" {
		draft.Propose(remedy.ShowAnnotation(m, kube.SyncOptionsAnnotation))
	} else {
		draft.Propose(remedy.SetAnnotation(m, kube.SyncOptionsAnnotation, kube.SkipDryRunOption))
	}
	return draft
}
