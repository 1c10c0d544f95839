package judge

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// mostTargets bounds a cleanup hook. More than that calls for an owner or a label, not for a list.
const mostTargets = 20

// versionNumbers leaves out what a distribution adds, as in "1.33.4-eks-1234".
var versionNumbers = regexp.MustCompile(`^[\d.]+`)

func isLock(o *index.Object) bool {
	_, lock := o.Meta.Annotations["control-plane.alpha.kubernetes.io/leader"]
	return lock || o.Is(kube.Lease)
}

// holdsData reports whether removing an object may destroy what cannot be made again.
// A custom resource that the chart renders is deleted by any uninstall, so it does not count.
func holdsData(o *index.Object) bool {
	return slices.Contains([]schema.GroupKind{kube.PVC, kube.PV, kube.CRD, kube.Namespace, kube.StatefulSet}, kube.KindOf(o.Ref)) ||
		o.Manifest == nil && strings.Contains(o.Group, ".") && !strings.HasSuffix(o.Group, ".k8s.io")
}

// cleanupEvent returns when a hook could remove an object: while the controller of its finalizer runs, or else last.
func cleanupEvent(o *index.Object) string {
	if o.IsHook() || !o.Is(kube.PVC) && len(o.BlockingFinalizers()) > 0 {
		return "pre-delete"
	}
	return "post-delete"
}

// cleanupHook returns a new hook that removes a survivor, and all others of its sort. It has the least rights that will do.
func cleanupHook(rel *index.Release, survivor *index.Object) edit.Change {
	total := 0
	for _, held := range rel.Survivors() {
		total += len(held)
	}
	if !rel.Environment.Traits.RunsHooks || rel.UninstallHooksOff || total > 10*mostTargets {
		return edit.Change{}
	}
	targets := cleanupTargets(rel, survivor)
	if !slices.Contains(targets, survivor) || len(targets) > mostTargets {
		return edit.Change{}
	}
	event, stem := cleanupEvent(survivor), "remove-leftovers"
	if holdsData(survivor) {
		stem = "remove-data"
	}
	if event == "pre-delete" {
		stem += "-first"
	}
	name := func() string {
		return fmt.Sprintf(`{{ .Release.Name | trunc %d | trimSuffix "-" }}-%s`, 62-len(stem), stem)
	}
	for slices.ContainsFunc(rel.Manifests.OfKind(kube.Job), func(m *record.Manifest) bool { return strings.HasSuffix(m.Name, "-"+stem) }) {
		stem += "-2"
	}
	// It comes after the chart's own hooks, which may still need what it removes.
	hook := edit.Cleanup{Image: kubectlImage(rel), Account: edit.Object{Name: name(), Namespace: namespaceValue(rel), Serves: &record.Hook{Events: []string{event}, Weight: 100}}}
	// It is rendered whenever what makes any of them is.
	conditions := template(rel, survivor.OriginManifest()).Conditions()
	for _, o := range targets {
		addTarget(rel, &hook, o)
		own := template(rel, o.OriginManifest()).Conditions()
		conditions = slices.DeleteFunc(conditions, func(action string) bool { return !slices.Contains(own, action) })
	}
	lines := slices.Concat(conditions, []string{hook.String()}, slices.Repeat([]string{"{{- end }}"}, len(conditions)))
	return edit.NewFile(rel.Manifests, "templates/"+stem, strings.Join(lines, "\n"))
}

// cleanupTargets returns what a hook should remove along with a survivor.
func cleanupTargets(rel *index.Release, survivor *index.Object) (targets []*index.Object) {
	for hold, survivors := range rel.Survivors() {
		for _, s := range survivors {
			o := s.Object
			switch hold {
			case index.StuckOnFinalizer:
				o = rel.StuckOn(s)
			case index.UntrackedHook:
				if o.Kept() || o.Is(kube.CRD) || transient(rel, o.Manifest) || !mustBeHook(rel, o.Manifest) {
					continue
				}
			case index.StillTerminating, index.KeptByPolicy:
				continue
			default:
				if o.Manifest != nil || claimMaker(o) != nil && claimMaker(o).Manifest != nil && o != survivor || o.Is(kube.PV) || isLock(o) {
					continue
				}
			}
			nameless := rel.HasRandomName(o.Ref) && releaseLabel(rel, o.Meta.Labels) == ""
			if !nameless && holdsData(o) == holdsData(survivor) && cleanupEvent(o) == cleanupEvent(survivor) {
				targets = ordered.Add(targets, o)
			}
		}
	}
	slices.SortFunc(targets, func(a, b *index.Object) int { return kube.CompareRefs(a.Ref, b.Ref) })
	return targets
}

func addTarget(rel *index.Release, hook *edit.Cleanup, o *index.Object) {
	role := hook.Account
	if role.Namespace = o.Namespace; o.Namespace == rel.Namespace {
		role.Namespace = hook.Account.Namespace
	} else { // releases in other namespaces have one there too
		role.Name += "-" + hook.Account.Namespace
	}
	at := slices.IndexFunc(hook.Rights, func(r edit.Rights) bool { return r.Object == role })
	if at < 0 {
		at, hook.Rights = len(hook.Rights), append(hook.Rights, edit.Rights{Object: role, Account: hook.Account})
	}
	resource := schema.GroupResource{Group: o.Group, Resource: rel.Kinds.Resource(o.Ref)}
	rule := rbacv1.PolicyRule{APIGroups: []string{o.Group}, Resources: []string{resource.Resource}, Verbs: []string{"get", "list", "watch", "delete"}}
	where := "--namespace=" + cmp.Or(role.Namespace, hook.Account.Namespace)
	if key := releaseLabel(rel, o.Meta.Labels); rel.HasRandomName(o.Ref) {
		if command := []string{"--selector=" + templatedLabel(rel, key, o.Meta.Labels[key]), where, resource.String()}; !slices.ContainsFunc(hook.Commands, func(c []string) bool { return slices.Equal(c, command) }) {
			hook.Commands, hook.Rights[at].Rules = append(hook.Commands, command), append(hook.Rights[at].Rules, rule)
		}
		return
	}
	name, rules := templated(rel, o.Name), hook.Rights[at].Rules
	if last := len(rules) - 1; last >= 0 && len(rules[last].ResourceNames) > 0 && rules[last].Resources[0] == resource.Resource && rules[last].APIGroups[0] == o.Group {
		rules[last].ResourceNames = append(rules[last].ResourceNames, name)
	} else {
		rule.ResourceNames = []string{name}
		hook.Rights[at].Rules = append(rules, rule)
	}
	if at = slices.IndexFunc(hook.Commands, func(c []string) bool { return c[0] == where }); at < 0 {
		at, hook.Commands = len(hook.Commands), append(hook.Commands, []string{where})
	}
	hook.Commands[at] = append(hook.Commands[at], resource.String()+"/"+name)
}

// kubectlImage returns the image of a hook of the chart that ran kubectl, or else Kubernetes's own.
func kubectlImage(rel *index.Release) string {
	for _, h := range rel.Hooks {
		if len(h.Spec.Containers) == 1 && slices.ContainsFunc(h.Requests(), func(r *record.Request) bool { return strings.HasPrefix(r.By.Agent, "kubectl") }) {
			t := template(rel, h.Manifest)
			if line := t.FindOnly("image:"); line >= 0 && strings.HasPrefix(h.Manifest.Source.File, "templates/") && t.Value(line) != "" && !strings.Contains(t.Value(line), "$") {
				return t.Value(line)
			}
			return h.Spec.Containers[0].Image
		}
	}
	return "registry.k8s.io/kubectl:v" + versionNumbers.FindString(rel.Environment.Kubernetes)
}
