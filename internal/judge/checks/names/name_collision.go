package names

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "name-collision",
	Summary: "Two releases of the chart render the same object.",
	Doc: `
The neighbour probe installs the chart twice more: as NAME-2 in the same namespace, and as NAME in another. An object whose
name lacks the release's name collides with the first; a cluster-scoped one whose name lacks the namespace collides with
the second. Helm then refuses the later install, and other installers let one release take over, and later delete, the
other's object.

Not a fault: the CRDs from crds/, which Helm installs only once. A hook that is deleted after its run is a warning, since
it collides only when two installs overlap.

To fix it, put the release's name into every name, and its namespace too into cluster-scoped ones. For a chart that is
meant to be installed once in a cluster, leave the probe off.`,
	Run: func(rel *index.Release) []*finding.Draft {
		// An object keeps only its first finding. The other namespace comes first, since its fix may serve both.
		var otherNamespace, sameNamespace []*finding.Draft
		for i := range rel.Neighbours {
			if neighbour := &rel.Neighbours[i]; neighbour.Namespace == rel.Namespace {
				sameNamespace = append(sameNamespace, collisions(rel, neighbour)...)
			} else {
				otherNamespace = append(otherNamespace, collisions(rel, neighbour)...)
			}
		}
		return append(otherNamespace, sameNamespace...)
	},
})

// collisions returns a draft for each object that both the release and a neighbour render.
func collisions(rel *index.Release, neighbour *record.Release) []*finding.Draft {
	var drafts []*finding.Draft
	neighboursManifests := index.ManifestsOf(neighbour)
	for _, theirs := range neighboursManifests.All {
		m := rel.Manifests.Get(neighboursManifests.InstalledRef(theirs))
		if m != nil && !m.FromCRDs && kube.Metadata(m.Body).GenerateName == "" {
			drafts = append(drafts, collision(rel, neighbour, m))
		}
	}
	return drafts
}

func collision(rel *index.Release, neighbour *record.Release, m *record.Manifest) *finding.Draft {
	draft := finding.ForManifest(rel, m)
	if m.Hook != nil && slices.Contains(m.Hook.DeletePolicies, kube.HookSucceeded) {
		draft.Severity = finding.Warning
	}
	draft.AddFact("release %s in namespace %s renders it too", neighbour.Name, neighbour.Namespace)
	for _, phase := range rel.Phases {
		if phase.Release == neighbour.Name && phase.Namespace == neighbour.Namespace && strings.Contains(phase.Error, m.Name) {
			draft.AddEvent(phase.End, "its install failed: %s", prose.Brief(phase.Error))
		}
	}

	prefix := remedy.ReleaseNamePrefix
	draft.Describe("same-namespace", "A second release in the same namespace renders an object of the same name.")
	if neighbour.Namespace != rel.Namespace {
		prefix = remedy.ClusterUniquePrefix(rel, m)
		draft.Describe("other-namespace", "A second release in another namespace renders an object of the same name.")
	}
	switch {
	case kube.KindOf(m.Ref) == kube.CRD:
		draft.Advise("Move it to the chart's crds/ folder, or let the values turn it off.").Propose(remedy.ShowObject(m))
	case analysis.NameIsFixedByAPI(m.Ref):
		draft.Describe("fixed-name", "Its name is fixed by the API, so a cluster can have only one release that renders it.")
		draft.Advise("Let the values turn it off. If the chart is meant to be installed once in a cluster, allow name-collision.")
		draft.Propose(remedy.ShowObject(m))
	default:
		draft.Advise("Begin its name, and the references to it, with %s.", strings.TrimSuffix(prefix, "-"))
		analysis.ProposeRename(rel, draft, m, prefix)
	}
	return draft
}
