package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

const random = "{random}"

func newSuffix() string { return rand.String(6) }

// expand returns the namespace that a scenario's pattern stands for.
func expand(pattern, suffix string) string {
	return strings.ReplaceAll(cmp.Or(pattern, "lifecycle-"+random), random, suffix)
}

func isRandom(pattern string) bool { return pattern == "" || strings.Contains(pattern, random) }

// sibling returns a fresh namespace like the pattern's, since a chart may insist on a form.
func sibling(pattern string) string {
	if !isRandom(pattern) {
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

// namespacesIn returns the namespaces that objects are, are in, or bind accounts of.
func namespacesIn(set *manifest.Set) []string {
	var named []string
	for _, doc := range set.Docs {
		if named = append(named, doc.GetNamespace()); kube.ObjectKind(doc.Unstructured) == kube.Namespace {
			named = append(named, doc.GetName())
		}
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
	for _, b := range slices.Concat(l.plan.requires, l.plan.judged()) {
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

// namespaceOf returns where a bundle goes.
func (l *lifecycle) namespaceOf(b *bundle) string {
	return expand(cmp.Or(b.pattern, l.plan.main.pattern), l.suffix)
}

// randomNamespaces returns those whose names were made up for the lifecycle.
func (l *lifecycle) randomNamespaces() []string {
	var names []string
	for _, b := range slices.Concat([]*bundle{l.plan.main}, l.plan.stack, l.plan.requires) {
		if isRandom(cmp.Or(b.pattern, l.plan.main.pattern)) {
			names = ordered.Add(names, l.namespaceOf(b))
		}
	}
	return append(names, l.elsewhere)
}

// brings reports whether objects include a Namespace of that name.
func brings(set *manifest.Set, namespace string) bool {
	return set != nil && slices.ContainsFunc(set.Docs, func(doc manifest.Doc) bool {
		return kube.ObjectKind(doc.Unstructured) == kube.Namespace && doc.GetName() == namespace
	})
}

// ensureNamespace creates a namespace unless it is there, and waits until pods can run in it.
// Given is set for the one that the scenario names.
func (s *session) ensureNamespace(ctx context.Context, name string, given bool) error {
	if err := s.awaitFree(ctx, name); err != nil {
		return err
	}
	if _, err := s.typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{}); err == nil || apierrors.IsForbidden(err) && given {
		return nil // whoever may not read it was given it by someone else
	}
	// The label leads to what a killed run left on someone's cluster.
	ours := metav1.ObjectMeta{Name: name, Labels: map[string]string{"lifecycle.test/temporary": "true"}}
	if _, err := s.typed.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: ours}, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("creating the namespace: %w", err)
	}
	furnished := s.await(ctx, controlPlanePatience, func(v *observe.View) bool {
		return v.Exists(kube.RefTo(kube.ServiceAccount, name, kube.DefaultServiceAccount)) && v.Exists(kube.RefTo(kube.ConfigMap, name, kube.RootCA))
	})
	if !furnished {
		return fmt.Errorf("the namespace %s did not get its default ServiceAccount", name)
	}
	return nil
}

// awaitFree waits while an earlier lifecycle's namespace of that name terminates.
func (s *session) awaitFree(ctx context.Context, name string) error {
	tell := s.log.teller()
	free := s.await(ctx, controlPlanePatience, func(v *observe.View) bool {
		tell("an earlier namespace " + name + " to go")
		o := v.Last(kube.RefTo(kube.Namespace, "", name))
		return o == nil || !o.Terminating()
	})
	if !free {
		return fmt.Errorf("the namespace %s is still terminating", name)
	}
	return nil
}
