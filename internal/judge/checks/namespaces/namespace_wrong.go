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
	Summary: "An object, or a reference to one of the release's objects, names the wrong namespace.",
	Doc: `
An object has a namespace other than the release's. Or a binding's subject, a webhook or an APIService names one of the
release's objects in the wrong namespace. Or a hook's script looks for one in the wrong namespace. A hard-coded "default" works
until someone installs the chart elsewhere, which is why each run takes a fresh namespace.

Not a fault: the binding to "extension-apiserver-authentication-reader", and objects in a namespace that the chart creates.
An object in a system namespace, or in one that the values name, is a note.
One that ignores namespaceOverride is a warning.

To fix it, write "{{ .Release.Namespace }}".`,
	Run: func(rel *index.Release) []*finding.Draft {
		byName := objectsByName{}
		for _, m := range rel.Manifests.All {
			byName.add(rel.Manifests.InstalledRef(m))
		}
		var drafts []*finding.Draft
		for _, m := range rel.Manifests.All {
			drafts = append(drafts, checkOwnNamespace(rel, m), checkReferences(rel, m, byName), checkInjectedCA(rel, m, byName))
		}
		return slices.Concat(drafts, objectsLeftBehind(rel), checks.EachHook(checkHookRequests)(rel))
	},
})

// objectsByName indexes the release's objects by kind and name, whatever their namespaces. Each key has an empty namespace.
type objectsByName map[record.Ref][]record.Ref

func (byName objectsByName) add(ref record.Ref) {
	byName[kube.RefTo(kube.KindOf(ref), "", ref.Name)] = ordered.Add(byName.of(ref), ref)
}

// of returns the release's objects that have the kind and the name of ref, in any namespace.
func (byName objectsByName) of(ref record.Ref) []record.Ref {
	return byName[kube.RefTo(kube.KindOf(ref), "", ref.Name)]
}

// checkOwnNamespace returns the draft for an object that goes to a namespace which is not the release's, or nil.
func checkOwnNamespace(rel *index.Release, m *record.Manifest) *finding.Draft {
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
	case isSystemNamespace(m.Namespace):
		draft.Describe("system", "It goes to the system namespace %s.", m.Namespace)
		draft.AdviseNothing().Propose(field.Show())
	case comesFromValues(rel, field, m.Namespace):
		draft.Describe("from-values", "It goes to namespace %s, which the values name.", m.Namespace)
		draft.AdviseNothing().Propose(field.Show())
	default:
		draft.Describe("fixed", "It goes to namespace %s wherever the release is installed.", m.Namespace)
		if mayBelongElsewhere(rel, m) {
			draft.Advise("If it belongs there, take the name from the values. Otherwise write %s.", remedy.ReleaseNamespace(rel))
			draft.Propose(field.Show())
		} else {
			draft.Advise("Set metadata.namespace to %s.", remedy.ReleaseNamespace(rel)).Propose(field.UseReleaseNamespace())
		}
	}
	return draft
}

// mayBelongElsewhere reports whether moving an object to the release's namespace could defeat its purpose. That is so if the
// chart also creates a namespace, and so spans several by design, or if the object binds a Role that is not the chart's.
func mayBelongElsewhere(rel *index.Release, m *record.Manifest) bool {
	if m.Namespace == metav1.NamespaceDefault {
		return false
	}
	role := kube.RoleOf(m.Namespace, kube.Decode[rbacv1.RoleBinding](m.Body))
	bindsForeignRole := kube.KindOf(role) == kube.Role && rel.Manifests.Get(role) == nil
	isOther := func(namespace *record.Manifest) bool { return namespace.Name != rel.Namespace }
	return bindsForeignRole || slices.ContainsFunc(rel.Manifests.OfKind(kube.Namespace), isOther)
}

// isSystemNamespace reports whether Kubernetes or OpenShift reserves a namespace for its own components.
func isSystemNamespace(name string) bool {
	return strings.HasPrefix(name, "kube-") || name == "openshift" || strings.HasPrefix(name, "openshift-")
}

// comesFromValues reports whether the chart's values chose the namespace in a field. It is not enough that the values contain
// the name, since most contain the word "default" for some other reason. So the result is false if the template hard-codes the
// field.
func comesFromValues(rel *index.Release, field remedy.NamespaceField, namespace string) bool {
	return slices.Contains(rel.NamespacesInValues, namespace) && !field.IsSpelledOut(rel)
}

// checkReferences returns a draft if a manifest refers to one of the release's objects in the wrong namespace, or else nil.
func checkReferences(rel *index.Release, m *record.Manifest, byName objectsByName) *finding.Draft {
	targets := referencedObjects(rel, m)
	for _, target := range targets {
		actual := byName.of(target)
		// A reference is deliberate if the manifest also names the object in its true namespace, or if the target exists.
		alsoRefersRightly := slices.ContainsFunc(actual, func(ref record.Ref) bool { return slices.Contains(targets, ref) })
		if len(actual) > 0 && !alsoRefersRightly && len(rel.Objects.AllNamed(target)) == 0 {
			return wrongReferenceDraft(rel, m, target, actual[0])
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

// wrongReferenceDraft describes a manifest that refers to target, while the chart installs that object as actual, in
// another namespace. The advice depends on which of the two is wrong.
func wrongReferenceDraft(rel *index.Release, m *record.Manifest, target, actual record.Ref) *finding.Draft {
	draft := finding.ForManifest(rel, m).Describe("reference", "It refers to the release's %s, but in the wrong namespace.", target)
	draft.Detail = rel.PortableRef(target).String()
	draft.AddFact("it names namespace %s, but %s is in %s", target.Namespace, actual, actual.Namespace)
	releaseNamespace := remedy.ReleaseNamespace(rel)
	switch {
	case target.Namespace == rel.Namespace && isPlacedOnPurpose(rel, rel.Manifests.Get(actual)):
		adviseOnReference(draft, remedy.NamespaceInReference(m, target.Namespace), actual)
	case target.Namespace == rel.Namespace:
		draft.Suspect(actual, catalog.UnsetNamespace, catalog.WrongNamespace)
		draft.Advise("The reference is right. Set metadata.namespace to %s on %s.", releaseNamespace, actual)
		draft.Propose(remedy.ShowObject(rel.Manifests.Get(actual)))
	case target.Namespace == rel.ContextNamespace && m.Namespaced && m.Namespace == "":
		// A subject without a namespace takes that of its RoleBinding. This binding has none either,
		// so kubectl apply put it in the namespace of the kubeconfig's context.
		draft.Suspect(draft.Object, catalog.UnsetNamespace)
		draft.Advise("Set metadata.namespace to %s on the binding.", releaseNamespace).Propose(remedy.ShowObject(m))
	default:
		field := remedy.NamespaceInReference(m, target.Namespace)
		// A value of "default" is taken for a placeholder that the user never chose, so it stays an error.
		if target.Namespace != metav1.NamespaceDefault && comesFromValues(rel, field, target.Namespace) {
			draft.Severity = finding.Note
		}
		adviseOnReference(draft, field, actual)
	}
	return draft
}

// isPlacedOnPurpose reports whether an object is meant to be outside the release's namespace, as with namespaceOverride.
func isPlacedOnPurpose(rel *index.Release, m *record.Manifest) bool {
	if m.Namespace == "" {
		return false
	}
	ownFault := checkOwnNamespace(rel, m)
	return ownFault == nil || ownFault.Severity == finding.Note
}

// adviseOnReference says which namespace a field must name in order to refer to the object actual.
func adviseOnReference(draft *finding.Draft, field remedy.NamespaceField, actual record.Ref) {
	rel := draft.Release
	if written := rel.Manifests.Get(actual).Namespace; written != "" && written != rel.Namespace {
		draft.Advise("Give the reference the same namespace as %s, which is in %s.", actual, written)
		draft.Propose(field.UseNamespaceOf(rel.Manifests.Get(actual)))
		return
	}
	draft.Advise("Set the namespace in the reference to %s.", remedy.ReleaseNamespace(rel)).Propose(field.UseReleaseNamespace())
}

// checkHookRequests returns a draft if a hook looks for the release's objects in a hard-coded namespace, where it
// silently finds nothing. It returns nil for any other hook.
func checkHookRequests(rel *index.Release, hook *index.HookRun) *finding.Draft {
	for _, request := range hook.Requests() {
		if !missedReleaseObject(rel, hook, request) || !analysis.NamesFixedNamespace(rel, hook.Manifest, request.Namespace) {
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

// missedReleaseObject reports whether a hook's request missed an object of the release only because it went to the
// wrong namespace. The request must name the object or select it by label. The result is false if the hook also made that
// request in the release's namespace.
func missedReleaseObject(rel *index.Release, hook *index.HookRun, request *record.Request) bool {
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
