package judge

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// spelling matches a namespace as a word of a command.
func spelling(namespace string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)(^|[\s="',:\[]|namespaces/|-n)` + regexp.QuoteMeta(namespace) + `($|[\s"',;/)\]])`)
}

// namesFixedNamespace reports whether a workload's script or environment sends it to a namespace that has nothing of the release.
func namesFixedNamespace(rel *index.Release, m *record.Manifest, namespace string) bool {
	if m == nil || !kube.IsWorkload(m.Ref) || namespace == "" || namespace == rel.Namespace || !rel.Environment.Traits.RendersTemplates ||
		slices.ContainsFunc(rel.Manifests.All, func(other *record.Manifest) bool {
			return other.Namespace == namespace || other.Ref == kube.RefTo(kube.Namespace, "", namespace)
		}) {
		return false
	}
	text := rel.Script(m).Text
	for _, c := range kube.PodSpec(m.Ref, m.Body).Containers {
		for _, env := range c.Env {
			text += env.Value + "\n"
		}
	}
	return spelling(namespace).MatchString(text)
}

// useReleaseNamespace has a workload name the release's namespace where it named a fixed one.
func useReleaseNamespace(rel *index.Release, f *fault, m *record.Manifest, namespace string) {
	f.remedy(edit.Change{}, "In %s, write {{ .Release.Namespace }} in the place of %s, or let that be the value's default. Grant nothing there.", m.Ref, namespace)
	t := template(rel, m)
	for _, line := range t.FindAll(namespace) {
		if spelling(namespace).MatchString(t.Text(line)) && t.Key(line) != "serviceAccountName" && t.Key(line) != "name" {
			f.change(t.Rewrite(line, func(text string) string {
				return edit.OutsideActions(text, func(text string) string {
					return spelling(namespace).ReplaceAllString(text, "${1}{{ .Release.Namespace }}${2}")
				})
			}))
		}
	}
}

// blameFixedNamespace gives a denial the namespace in a script as its cause, if it is.
func blameFixedNamespace(rel *index.Release, f *fault, denials []*index.Denial) bool {
	m := rel.Manifests.Get(f.Object)
	for _, d := range denials {
		atHome := index.PermissionFor(d.Request)
		atHome.Namespace = d.ServiceAccount.Namespace
		// A system namespace has things of its own, which a hook may really need.
		if strings.HasPrefix(d.Namespace, "kube-") && rel.RBAC().Granting(d.ServiceAccount, atHome) == nil || !namesFixedNamespace(rel, m, d.Namespace) {
			continue
		}
		f.is("fixed-namespace", "%s The cause is that it names the namespace %s, wherever the release is installed.", f.Message, d.Namespace)
		useReleaseNamespace(rel, f, m, d.Namespace)
		return true
	}
	return false
}

// strayScripts finds the hooks that may look for the release's objects in a fixed namespace, and so miss them silently.
func strayScripts(rel *index.Release) (found []*fault) {
	for _, h := range rel.Hooks {
		for _, r := range h.Requests() {
			atHome := rel.Kinds.Target(r)
			atHome.Namespace = rel.Namespace
			selector, err := labels.Parse(r.Selector)
			if r.Code == 403 || r.Namespace == rel.Namespace || r.Name != "" && r.Code != 404 || r.Name+r.Selector == "" || err != nil ||
				!slices.ContainsFunc(rel.Objects.OfKind(kube.KindOf(atHome)), func(o *index.Object) bool {
					return rel.Owns(o) && o.Namespace == rel.Namespace && cmp.Or(r.Name, o.Name) == o.Name && selector.Matches(labels.Set(o.Meta.Labels))
				}) || slices.ContainsFunc(h.Requests(), func(other *record.Request) bool { return rel.Kinds.Target(other) == atHome }) ||
				!namesFixedNamespace(rel, h.Manifest, r.Namespace) {
				continue
			}
			f := hookFault(rel, h).is("script", "It looks for the release's %s in the namespace %s, wherever the release is installed.", r.Resource, r.Namespace)
			f.prove(r.At, "%d %s in namespace %s", r.Code, requestText(r), r.Namespace)
			useReleaseNamespace(rel, f, h.Manifest, r.Namespace)
			found = append(found, f)
		}
	}
	return found
}
