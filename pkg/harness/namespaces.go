package harness

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/manifest"
)

const random = "{random}"

func newSuffix() string { return rand.String(6) }

// expand returns the namespace that a scenario's pattern stands for.
func expand(pattern, suffix string) string {
	return strings.ReplaceAll(cmp.Or(pattern, "lifecycle-"+random), random, suffix)
}

// sibling returns a fresh namespace like the pattern's, since a chart may insist on a form.
func sibling(pattern string) string {
	if pattern != "" && !strings.Contains(pattern, random) {
		pattern = pattern[:min(len(pattern), validation.DNS1123LabelMaxLength-len("-"+random))] + "-" + random
	}
	return expand(pattern, newSuffix())
}

func dnsLabel(name string) string {
	label := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(name))
	return cmp.Or(strings.Trim(label, "-"), "manifests")
}

// ownNamespace returns the first Namespace that manifests bring, or else the
// only one that all their namespaced objects could be in.
func ownNamespace(set *manifest.Set) string {
	for _, doc := range set.Docs {
		if kube.ObjectKind(doc.Unstructured) == kube.Namespace {
			return doc.GetName()
		}
	}
	named := ""
	for _, doc := range set.Docs {
		if namespace := doc.GetNamespace(); namespace != "" && named != "" && namespace != named {
			return ""
		} else if namespace != "" {
			named = namespace
		}
	}
	return named
}

// namespacesIn returns the namespaces that objects are in or bind accounts of.
func namespacesIn(set *manifest.Set) []string {
	var named []string
	for _, doc := range set.Docs {
		named = append(named, doc.GetNamespace())
		if kube.ObjectKind(doc.Unstructured).Group == rbacv1.GroupName {
			for _, subject := range kube.As[rbacv1.RoleBinding](doc.Unstructured).Subjects {
				named = append(named, subject.Namespace)
			}
		}
	}
	slices.Sort(named)
	return slices.DeleteFunc(slices.Compact(named), func(name string) bool { return name == "" })
}

// namespaces returns those that the lifecycle is known to use.
func (l *lifecycle) namespaces() []string {
	names := []string{l.namespace, l.elsewhere}
	for _, b := range slices.Concat(l.plan.requires, []*bundle{l.plan.main}) {
		if b != l.plan.main {
			names = append(names, l.namespaceOf(b))
		}
		if b.objects != nil && l.alone {
			names = append(names, slices.DeleteFunc(namespacesIn(b.objects), func(n string) bool { return n == b.Namespace })...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// namespaceOf returns where a required bundle goes.
func (l *lifecycle) namespaceOf(b *bundle) string {
	return expand(cmp.Or(b.pattern, l.plan.main.pattern), l.suffix)
}

// brings reports whether objects include a Namespace of that name.
func brings(set *manifest.Set, namespace string) bool {
	return set != nil && slices.ContainsFunc(set.Docs, func(doc manifest.Doc) bool {
		return kube.ObjectKind(doc.Unstructured) == kube.Namespace && doc.GetName() == namespace
	})
}
