package namespaces

import (
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "namespace-missing",
	Summary: "A namespaced object renders without metadata.namespace.",
	Doc: `
"helm install" puts such an object in the release's namespace. "helm template | kubectl apply" puts it in whichever
namespace the context has. If other objects do name the release's namespace, the release is split in two: a ServiceAccount
lands in one namespace while its binding names the other, and its pods have no permissions.

It is an error when that splits the release, or the installer is "template". Otherwise it is a warning, as it always is for
hooks.

Not a fault: cluster-scoped kinds, custom ones included, test hooks, and anything under Flux or Argo CD, which give each
object the release's namespace.

To fix it, set "namespace: {{ .Release.Namespace }}" on every namespaced object, in subcharts too.`,
	Run: func(rel *index.Release) []*finding.Draft {
		// Whoever tests with Flux or Argo CD also installs with it.
		if rel.Environment.Traits.Reconciles {
			return nil
		}
		example := firstWithReleaseNamespace(rel)
		var drafts []*finding.Draft
		for _, m := range rel.Manifests.All {
			// The test made up any stand-in CRD, and only guessed whether its kind is namespaced.
			if m.Namespaced && m.Namespace == "" && !rel.HasStandInCRD(m.Ref) {
				drafts = append(drafts, missingNamespaceDraft(rel, m, example))
			}
		}
		return drafts
	},
})

// firstWithReleaseNamespace returns an ordinary object that names the release's namespace, or nil.
func firstWithReleaseNamespace(rel *index.Release) *record.Manifest {
	for _, m := range rel.Manifests.All {
		if m.Namespaced && m.Hook == nil && m.Namespace == rel.Namespace {
			return m
		}
	}
	return nil
}

// missingNamespaceDraft returns the draft for an object without metadata.namespace. The parameter example is another object that
// does name the release's namespace, or nil.
func missingNamespaceDraft(rel *index.Release, m, example *record.Manifest) *finding.Draft {
	draft := finding.ForManifest(rel, m)
	splitsRelease := m.Hook == nil && example != nil
	if splitsRelease {
		draft.Describe("splits-release",
			"It has no metadata.namespace while other objects do, so kubectl apply splits the release over two namespaces.")
	} else {
		draft.Describe("unset", "It has no metadata.namespace, so kubectl apply puts it in the context's namespace.")
	}
	isError := splitsRelease || m.Hook == nil && !rel.Environment.Traits.DefaultsNamespace
	if !isError {
		draft.Severity = finding.Warning
	}

	o := rel.Objects.Latest(draft.Object)
	if o != nil {
		draft.Where.UID = o.UID
	}
	switch {
	case o != nil && o.Namespace != rel.Namespace:
		draft.AddEvent(o.Created.At, "created in namespace %s, not in %s", o.Namespace, rel.Namespace)
	case example != nil:
		draft.AddFact("rendered without a namespace, while %s has %s", example.Ref, example.Namespace)
	default:
		draft.AddFact("rendered without a namespace")
	}
	draft.Advise("Set metadata.namespace to %s.", remedy.ReleaseNamespace(rel)).Propose(remedy.AddNamespace(m))
	return draft
}
