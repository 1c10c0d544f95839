package plan

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// randomPlaceholder stands for a random suffix in a scenario's namespace.
const randomPlaceholder = "{random}"

func newSuffix() string { return rand.String(6) }

// expand returns the namespace that a scenario's pattern stands for.
func expand(pattern, suffix string) string {
	return strings.ReplaceAll(cmp.Or(pattern, "lifecycle-"+randomPlaceholder), randomPlaceholder, suffix)
}

// IsRandom reports whether a namespace pattern gives a new name in each lifecycle.
func IsRandom(pattern string) bool {
	return pattern == "" || strings.Contains(pattern, randomPlaceholder)
}

// Namespaces are the namespaces of one lifecycle of a plan.
type Namespaces struct {
	// Main is the namespace of the plan's main release.
	Main string
	// Spare is a second, random namespace, for anything that must be outside the release's namespace.
	Spare string

	plan   *Plan
	suffix string
}

// NewNamespaces chooses the namespaces for a lifecycle.
func (p *Plan) NewNamespaces() *Namespaces {
	// The spare namespace is named like the main one, since a chart may require a certain form of namespace name.
	spare := p.Main.NamespacePattern
	if !IsRandom(spare) {
		maxPrefixLength := validation.DNS1123LabelMaxLength - len("-"+randomPlaceholder)
		spare = spare[:min(len(spare), maxPrefixLength)] + "-" + randomPlaceholder
	}
	n := &Namespaces{Spare: expand(spare, newSuffix()), plan: p, suffix: newSuffix()}
	n.Main = n.Of(p.Main)
	return n
}

func (n *Namespaces) patternOf(b *Bundle) string {
	return cmp.Or(b.NamespacePattern, n.plan.Main.NamespacePattern)
}

// Of returns the namespace that a bundle is installed in.
func (n *Namespaces) Of(b *Bundle) string { return expand(n.patternOf(b), n.suffix) }

// IsNamedByUser reports whether name is exactly the namespace that the scenario asks for.
func (n *Namespaces) IsNamedByUser(name string) bool { return name == n.plan.Main.NamespacePattern }

// All returns the namespaces that the lifecycle installs in, sorted. If mentioned is true, it adds the namespaces that the
// rendered objects refer to.
func (n *Namespaces) All(mentioned bool) []string {
	names := []string{n.Spare}
	for _, b := range slices.Concat(n.plan.Requires, n.plan.UnderTest()) {
		names = append(names, n.Of(b))
		if mentioned && b.Objects != nil {
			// The pre-rendering's own namespace is only a placeholder.
			names = append(names, ordered.Without(NamespacesIn(b.Objects), []string{b.Namespace})...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Random returns the namespaces whose names were generated for the lifecycle.
func (n *Namespaces) Random() []string {
	var names []string
	for _, b := range slices.Concat([]*Bundle{n.plan.Main}, n.plan.Earlier, n.plan.Requires) {
		if IsRandom(n.patternOf(b)) {
			names = ordered.Add(names, n.Of(b))
		}
	}
	return append(names, n.Spare)
}

// namespaceOfManifests returns the first Namespace among plain manifests, or else the only namespace that they name, or "".
func namespaceOfManifests(set *manifest.Set) string {
	var named []string
	for _, doc := range set.Docs {
		if kube.ObjectKind(doc.Unstructured) == kube.Namespace {
			return doc.GetName()
		}
		if doc.GetNamespace() != "" {
			named = ordered.Add(named, doc.GetNamespace())
		}
	}
	if len(named) != 1 {
		return ""
	}
	return named[0]
}

// NamespacesIn returns the namespaces that a set creates, puts objects in, or names in a binding's subjects.
func NamespacesIn(set *manifest.Set) []string {
	var named []string
	for _, doc := range set.Docs {
		named = append(named, doc.GetNamespace())
		kind := kube.ObjectKind(doc.Unstructured)
		if kind == kube.Namespace {
			named = append(named, doc.GetName())
		}
		if kind.Group == rbacv1.GroupName {
			for _, subject := range kube.As[rbacv1.RoleBinding](doc.Unstructured).Subjects {
				named = append(named, subject.Namespace)
			}
		}
	}
	slices.Sort(named)
	return slices.DeleteFunc(slices.Compact(named), func(name string) bool { return name == "" })
}

// CreatesNamespace reports whether a set, which may be nil, has a Namespace of that name.
func CreatesNamespace(set *manifest.Set, namespace string) bool {
	return set != nil && slices.ContainsFunc(set.Docs, func(doc manifest.Doc) bool {
		return kube.ObjectKind(doc.Unstructured) == kube.Namespace && doc.GetName() == namespace
	})
}
