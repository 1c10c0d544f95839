package namespaces

import (
	"net/http"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "namespace-wrong",
	Summary: "An object, or a reference to one of the release's own, names the wrong namespace.",
	Doc: `
An object has a namespace other than the release's, or a binding's subject, a webhook or an APIService names one of the
release's objects in a namespace where it is not, or a hook's script looks for one there. A hard-coded "default" works
until someone installs the chart elsewhere, which is why each run takes a fresh namespace.

Not a fault: the binding to "extension-apiserver-authentication-reader", and objects in a namespace that the chart creates.
An object in a system namespace, or in one that the values name, is a note.

To fix it, write "{{ .Release.Namespace }}".`,
	Run: func(rel *index.Release) []*finding.Draft {
		places := placesByName{}
		for _, m := range rel.Manifests.All {
			places.add(rel.Manifests.InstalledRef(m))
		}
		var drafts []*finding.Draft
		for _, m := range rel.Manifests.All {
			drafts = append(drafts, inAnotherNamespace(rel, m), wrongReference(rel, m, places))
		}
		return append(drafts, checks.EachHook(searchesFixedNamespace)(rel)...)
	},
})

// placesByName maps a reference without its namespace to the release's objects of that kind and name.
type placesByName map[record.Ref][]record.Ref

func (p placesByName) add(ref record.Ref) {
	p[kube.RefTo(kube.KindOf(ref), "", ref.Name)] = ordered.Add(p.of(ref), ref)
}

func (p placesByName) of(ref record.Ref) []record.Ref {
	return p[kube.RefTo(kube.KindOf(ref), "", ref.Name)]
}

// inAnotherNamespace returns the draft for an object that goes to a namespace which is not the release's, or nil.
func inAnotherNamespace(rel *index.Release, m *record.Manifest) *finding.Draft {
	if !m.Namespaced || m.Namespace == "" || m.Namespace == rel.Namespace {
		return nil
	}
	chartCreatesNamespace := rel.Manifests.Get(kube.RefTo(kube.Namespace, "", m.Namespace)) != nil
	// Every extension API server needs this binding, and the role exists only in kube-system.
	bindsAuthenticationReader := kube.IsBinding(m.Ref) &&
		kube.Decode[rbacv1.RoleBinding](m.Body).RoleRef.Name == "extension-apiserver-authentication-reader"
	if chartCreatesNamespace || bindsAuthenticationReader {
		return nil
	}
	draft := finding.ForManifest(rel, m)
	draft.AddFact("rendered with namespace %s for a release in %s", m.Namespace, rel.Namespace)
	field := remedy.OwnNamespace(m)
	switch {
	case strings.HasPrefix(m.Namespace, "kube-") || strings.HasPrefix(m.Namespace, "openshift"):
		draft.Describe("system", "It goes to the system namespace %s.", m.Namespace)
		draft.AdviseNothing().Propose(field.Show())
	case comesFromValues(rel, field, m.Namespace):
		draft.Describe("from-values", "It goes to namespace %s, which the values name.", m.Namespace)
		draft.AdviseNothing().Propose(field.Show())
	default:
		draft.Describe("fixed", "It goes to namespace %s wherever the release is installed.", m.Namespace)
		draft.Advise("Set metadata.namespace to %s.", remedy.ReleaseNamespace(rel)).Propose(field.UseReleaseNamespace())
	}
	return draft
}

// comesFromValues reports whether the user's values chose a field's namespace.
// Most values have "default" somewhere for another reason, so the template must not spell the name out.
func comesFromValues(rel *index.Release, field remedy.NamespaceField, namespace string) bool {
	return slices.Contains(rel.NamespacesInValues, namespace) && !field.IsSpelledOut(rel)
}

// wrongReference returns the draft for an object that refers to one of the release's objects in the wrong namespace, or nil.
func wrongReference(rel *index.Release, m *record.Manifest, places placesByName) *finding.Draft {
	targets := referencedObjects(rel, m)
	for _, target := range targets {
		actual := places.of(target)
		// A reference is deliberate if the object also has a right one, or if its target exists.
		alsoRefersRightly := slices.ContainsFunc(actual, func(place record.Ref) bool { return slices.Contains(targets, place) })
		if len(actual) > 0 && !alsoRefersRightly && len(rel.Objects.AllNamed(target)) == 0 {
			return refersToWrongNamespace(rel, m, target, actual[0])
		}
	}
	return nil
}

// referencedObjects returns the Services that an object has the API server call, and the ServiceAccounts that it binds.
func referencedObjects(rel *index.Release, m *record.Manifest) []record.Ref {
	targets := kube.BackendServices(m.Ref, m.Body)
	if !kube.IsBinding(m.Ref) {
		return targets
	}
	for _, subject := range kube.Decode[rbacv1.RoleBinding](m.Body).Subjects {
		if serviceAccount, ok := kube.SubjectServiceAccount(rel.Manifests.InstalledRef(m).Namespace, subject); ok {
			targets = append(targets, serviceAccount)
		}
	}
	return targets
}

func refersToWrongNamespace(rel *index.Release, m *record.Manifest, target, actual record.Ref) *finding.Draft {
	draft := finding.ForManifest(rel, m).Describe("reference", "It refers to the release's %s, but in the wrong namespace.", target)
	draft.Detail = rel.PortableRef(target).String()
	draft.AddFact("it names namespace %s, but %s is in %s", target.Namespace, actual, actual.Namespace)
	releaseNamespace := remedy.ReleaseNamespace(rel)
	switch {
	case target.Namespace == rel.Namespace:
		draft.Suspect(actual, catalog.UnsetNamespace, catalog.WrongNamespace)
		draft.Advise("The reference is right. Set metadata.namespace to %s on %s.", releaseNamespace, actual)
		draft.Propose(remedy.ShowObject(rel.Manifests.Get(actual)))
	case target.Namespace == rel.ContextNamespace && m.Namespace == "":
		draft.Suspect(draft.Object, catalog.UnsetNamespace)
		draft.Advise("Set metadata.namespace to %s on the binding.", releaseNamespace).Propose(remedy.ShowObject(m))
	default:
		field := remedy.NamespaceInReference(m, target.Namespace)
		if target.Namespace != metav1.NamespaceDefault && comesFromValues(rel, field, target.Namespace) {
			draft.Severity = finding.Note
		}
		draft.Advise("Set the namespace in the reference to %s.", releaseNamespace).Propose(field.UseReleaseNamespace())
	}
	return draft
}

// searchesFixedNamespace returns the draft for a hook that may look for the release's objects
// in a fixed namespace, where it silently finds nothing. It returns nil for any other hook.
func searchesFixedNamespace(rel *index.Release, hook *index.HookRun) *finding.Draft {
	for _, request := range hook.Requests() {
		if !wouldSucceedInReleaseNamespace(rel, hook, request) || !analysis.NamesFixedNamespace(rel, hook.Manifest, request.Namespace) {
			continue
		}
		draft := finding.ForHook(rel, hook)
		draft.Describe("script", "It looks for the release's %s in the namespace %s, wherever the release is installed.",
			request.Resource, request.Namespace)
		draft.AddEvent(request.At, "%d %s in namespace %s", request.Code, describe.Request(request), request.Namespace)
		analysis.AdviseReleaseNamespace(draft, hook.Manifest, request.Namespace)
		return draft
	}
	return nil
}

// wouldSucceedInReleaseNamespace reports whether a hook's search in another namespace would have found one of
// the release's objects in the release's namespace, and the hook never searched there.
func wouldSucceedInReleaseNamespace(rel *index.Release, hook *index.HookRun, request *record.Request) bool {
	missedByName := request.Name != "" && request.Code == http.StatusNotFound
	searchedByLabel := request.Name == "" && request.Selector != "" && request.Code != http.StatusForbidden
	if request.Namespace == rel.Namespace || !missedByName && !searchedByLabel {
		return false
	}
	selector, err := labels.Parse(request.Selector)
	if err != nil {
		return false
	}
	wanted := rel.Kinds.Target(request)
	wanted.Namespace = rel.Namespace
	isWanted := func(o *index.Object) bool {
		hasName := searchedByLabel || o.Name == wanted.Name
		return rel.Owns(o) && o.Namespace == wanted.Namespace && hasName && selector.Matches(labels.Set(o.Meta.Labels))
	}
	searchesThere := func(other *record.Request) bool { return rel.Kinds.Target(other) == wanted }
	return slices.ContainsFunc(rel.Objects.OfKind(kube.KindOf(wanted)), isWanted) &&
		!slices.ContainsFunc(hook.Requests(), searchesThere)
}
