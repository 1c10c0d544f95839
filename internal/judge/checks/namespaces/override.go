package namespaces

import (
	"path"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// objectsLeftBehind finds the objects that stay in the release's namespace, although a value such as namespaceOverride has
// moved all workloads of their chart to another.
func objectsLeftBehind(rel *index.Release) []*finding.Draft {
	if len(rel.NamespacesInValues) == 0 {
		return nil
	}
	moved := movedWorkloads(rel)
	var drafts []*finding.Draft
	for _, m := range rel.Manifests.All {
		workload := moved[templatesFolder(m)]
		if workload == nil || !m.Namespaced || m.Namespace != rel.Namespace {
			continue
		}
		draft := finding.ForManifest(rel, m)
		draft.Severity = finding.Warning
		draft.Describe("left-behind", "It stays in the release's namespace when the values move the chart's workloads to another.")
		draft.AddFact("it is in the release's namespace, and %s is not", workload.Ref)
		draft.Advise("Write its metadata.namespace as that of %s is written.", workload.Ref).Propose(remedy.OwnNamespace(m).Show())
		drafts = append(drafts, draft)
	}
	return drafts
}

// movedWorkloads returns a workload of each chart or subchart whose workloads all lie in one namespace that the values name,
// other than the release's. Its keys are the folders of templates.
func movedWorkloads(rel *index.Release) map[string]*record.Manifest {
	moved := map[string]*record.Manifest{}
	for _, m := range rel.Manifests.All {
		if m.Hook != nil || !kube.IsWorkload(m.Ref) {
			continue
		}
		folder := templatesFolder(m)
		earlier, seen := moved[folder]
		isMoved := m.Namespace != rel.Namespace && !isSystemNamespace(m.Namespace) &&
			slices.Contains(rel.NamespacesInValues, m.Namespace)
		if isMoved && !seen {
			moved[folder] = m
		} else if !isMoved || earlier != nil && earlier.Namespace != m.Namespace {
			moved[folder] = nil
		}
	}
	return moved
}

func templatesFolder(m *record.Manifest) string {
	return m.Source.File[:max(0, strings.LastIndex(m.Source.File, "templates/"))]
}

// injectCAAnnotation names the Certificate, as "NAMESPACE/NAME", whose CA cert-manager writes into an object.
const injectCAAnnotation = "cert-manager.io/inject-ca-from"

// checkInjectedCA returns the draft for an object that asks for the CA of the release's Certificate in the wrong namespace, or
// nil.
func checkInjectedCA(rel *index.Release, m *record.Manifest, byName objectsByName) *finding.Draft {
	if m.Namespaced {
		return nil // only webhook configurations, CRDs and APIServices take a CA
	}
	namespace, name := path.Split(kube.Metadata(m.Body).Annotations[injectCAAnnotation])
	target := record.Ref{Group: "cert-manager.io", Kind: "Certificate", Namespace: strings.TrimSuffix(namespace, "/"), Name: name}
	actual := byName.of(target)
	if len(actual) == 0 || slices.Contains(actual, target) || rel.Manifests.Get(actual[0]).Namespace == "" {
		return nil
	}
	draft := finding.ForManifest(rel, m).Describe("reference", "It refers to the release's %s, but in the wrong namespace.", target)
	draft.Detail = rel.PortableRef(target).String()
	draft.AddFact("its %s names another namespace than that of %s, so it gets no CA", injectCAAnnotation, target)
	draft.Advise("Give the annotation the same namespace as %s.", target).Propose(remedy.ShowAnnotation(m, injectCAAnnotation))
	return draft
}
