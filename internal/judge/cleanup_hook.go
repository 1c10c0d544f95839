package judge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// mostTargets bounds a cleanup hook. More objects than that call for an owner or a label, not for a list.
const mostTargets = 20

func isLock(o *index.Object) bool {
	_, lock := o.Meta.Annotations["control-plane.alpha.kubernetes.io/leader"]
	return lock || o.Is(kube.Lease)
}

// awaitsController reports whether an object can go only while the controller of its finalizer runs.
func awaitsController(o *index.Object) bool {
	return !o.Is(kube.PVC) && len(o.BlockingFinalizers()) > 0
}

// cleanupEvent returns when a hook can remove an object. That is after the release's own objects have gone, with
// three exceptions. An object with a finalizer needs its controller, and a custom resource that the chart renders
// may have one on another cluster. A cluster-scoped object needs a ClusterRole, which is an ordinary object under Argo CD.
func cleanupEvent(o *index.Object) string {
	if awaitsController(o) || o.IsHook() && kube.IsCustomGroup(o.Group) || o.Namespace == "" {
		return "pre-delete"
	}
	return "post-delete"
}

// cleanupGroup is what the objects have in common that one hook removes.
type cleanupGroup struct {
	event     string
	holdsData bool
	// folder holds the template that made the objects, and conditions are the actions around that template, one on a line.
	// The hook stands under the same, so that it never deletes an object of that name which the user has brought.
	folder, conditions string
	// namespace is how that template writes the release's namespace.
	namespace string
}

func cleanupGroupOf(rel *index.Release, o *index.Object) cleanupGroup {
	group := cleanupGroup{event: cleanupEvent(o), holdsData: rel.HoldsData(o), folder: "templates/", namespace: namespaceValue(rel)}
	maker := o.OriginManifest()
	if maker == nil {
		return group
	}
	t := template(rel, maker)
	if chart, _, found := strings.Cut(maker.Source.File, "/templates/"); found && strings.HasPrefix(chart, "charts/") {
		group.folder = chart + "/templates/"
	}
	group.conditions = strings.Join(t.Conditions(), "\n")
	if maker.Namespace == rel.Namespace {
		group.namespace = cmp.Or(t.NamespaceExpression(), group.namespace)
	}
	return group
}

// actions returns what stands around the group's hook. For a subchart's objects that includes the step into the subchart's scope.
func (g cleanupGroup) actions() (actions []string) {
	for _, part := range strings.Split(strings.TrimSuffix(g.folder, "templates/"), "charts/")[1:] {
		actions = append(actions, fmt.Sprintf(`{{- with index .Subcharts %q }}{{ $ := . }}`, strings.TrimSuffix(part, "/")))
	}
	for condition := range strings.Lines(g.conditions) {
		actions = append(actions, strings.TrimSpace(condition))
	}
	return actions
}

// cleanupHook returns a new hook that removes a survivor and all others of its group. It has the fewest permissions that will do.
func cleanupHook(rel *index.Release, survivor *index.Object) edit.Change {
	total := 0
	for _, survivors := range rel.Survivors() {
		total += len(survivors)
	}
	if !rel.Environment.Traits.RunsHooks || rel.UninstallHooksOff || total > 10*mostTargets {
		return edit.Change{}
	}
	group := cleanupGroupOf(rel, survivor)
	targets := cleanupTargets(rel, survivor, group)
	if !slices.Contains(targets, survivor) || len(targets) > mostTargets {
		return edit.Change{}
	}
	// The high weight puts it after the chart's own hooks, which may still need what it removes.
	served := &record.Hook{Events: []string{group.event}, Weight: 100}
	hook := edit.Cleanup{
		Stem:                "remove-leftovers",
		ValuesKey:           kube.CleanupValuesKey,
		Conditions:          group.actions(),
		Account:             edit.Object{Name: edit.CleanupName, Namespace: group.namespace, Serves: served},
		Image:               ownKubectlImage(rel, group.folder),
		TakesGlobalRegistry: !setsGlobalRegistry(rel),
		TakesPullSecrets:    !slices.ContainsFunc(rel.Manifests.All, hasPullSecrets),
	}
	if group.holdsData {
		hook.Stem = "remove-data"
	}
	for _, o := range targets {
		addTarget(rel, &hook, o, group.folder)
	}
	file := "templates/" + hook.Stem
	if group.event == "pre-delete" {
		file += "-first"
	}
	return edit.NewFile(rel.Manifests, file, hook.String())
}

// hasPullSecrets reports whether a workload has pull secrets. A new hook then gets those lines, as any hook that lacks them.
func hasPullSecrets(m *record.Manifest) bool {
	spec := kube.PodSpec(m.Ref, m.Body)
	return spec != nil && len(spec.ImagePullSecrets) > 0
}

// setsGlobalRegistry reports whether values.yaml names a registry. That is the chart's own, and has no kubectl.
func setsGlobalRegistry(rel *index.Release) bool {
	var values struct {
		Global struct{ ImageRegistry json.RawMessage }
	}
	err := yaml.Unmarshal([]byte(rel.Files["values.yaml"]), &values)
	return err != nil || !slices.Contains([]string{"", `""`, "null"}, string(values.Global.ImageRegistry))
}

// cleanupTargets returns the objects that a hook should remove along with a survivor.
func cleanupTargets(rel *index.Release, survivor *index.Object, group cleanupGroup) (targets []*index.Object) {
	for reason, survivors := range rel.Survivors() {
		for _, s := range survivors {
			o := cleanupTarget(rel, reason, s)
			// A PVC of the chart's own StatefulSet has a better remedy, unless it is the one in question.
			if o == nil || o != survivor && claimMaker(o) != nil && claimMaker(o).Manifest != nil {
				continue
			}
			nameless := rel.HasRandomName(o.Ref) && releaseLabel(rel, o.Meta.Labels) == ""
			if !nameless && cleanupGroupOf(rel, o) == group {
				targets = ordered.Add(targets, o)
			}
		}
	}
	slices.SortFunc(targets, func(a, b *index.Object) int { return kube.CompareRefs(a.Ref, b.Ref) })
	return targets
}

// cleanupTarget returns the object that a hook must delete for a survivor to go, or nil if that is no job for a hook.
func cleanupTarget(rel *index.Release, reason index.SurvivalReason, s *index.Survivor) *index.Object {
	switch {
	case reason == index.StuckOnFinalizer:
		return rel.StuckOn(s)
	case reason == index.StillTerminating, reason == index.KeptByPolicy:
		return nil
	case s.IsHook():
		if s.Kept() || s.Is(kube.CRD) || reason == index.UntrackedHook && mayGoAtOnce(rel, s.Manifest) {
			return nil
		}
	case s.Manifest != nil, s.Is(kube.PV), isLock(s.Object):
		return nil
	}
	return s.Object
}

// writtenName returns an object's name as a template in a folder would write it.
// Where it can, it takes the expression from the template that made the object.
func writtenName(rel *index.Release, o *index.Object, folder string) string {
	expression := ""
	if maker := o.OriginManifest(); maker != nil && strings.HasPrefix(maker.Source.File, folder) {
		if o.Manifest != nil {
			expression = template(rel, maker).NameExpression()
		} else {
			expression = template(rel, maker).SpellingInPod(o.Name)
		}
	}
	return cmp.Or(expression, templatedIn(rel, folder, o.Name))
}

// roleIn returns the hook's role for a namespace, or for the cluster, and adds it if there is none yet.
func roleIn(rel *index.Release, hook *edit.Cleanup, namespace string) *edit.Rights {
	role := hook.Account
	if namespace != rel.Namespace {
		role.Namespace = namespace
		role.Name += "-{{ .Release.Namespace }}" // releases in other namespaces have a role there too
	}
	if namespace == "" {
		role.HookCondition = edit.UnderHelm
	}
	at := slices.IndexFunc(hook.Rights, func(r edit.Rights) bool { return r.Object == role })
	if at < 0 {
		at = len(hook.Rights)
		hook.Rights = append(hook.Rights, edit.Rights{Object: role, Account: hook.Account})
	}
	return &hook.Rights[at]
}

// addTarget gives a hook the command and the rule to delete one more object.
func addTarget(rel *index.Release, hook *edit.Cleanup, o *index.Object, folder string) {
	role := roleIn(rel, hook, o.Namespace)
	resource := schema.GroupResource{Group: o.Group, Resource: rel.Kinds.Resource(o.Ref)}
	rule := rbacv1.PolicyRule{
		APIGroups: []string{o.Group},
		Resources: []string{resource.Resource},
		Verbs:     []string{"get", "list", "watch", "delete"},
	}
	inNamespace := "--namespace=" + cmp.Or(role.Namespace, hook.Account.Namespace)
	if rel.HasRandomName(o.Ref) {
		label := releaseLabel(rel, o.Meta.Labels)
		command := []string{"--selector=" + templatedLabel(rel, label, o.Meta.Labels[label]), inNamespace, resource.String()}
		if !slices.ContainsFunc(hook.Commands, func(c []string) bool { return slices.Equal(c, command) }) {
			hook.Commands = append(hook.Commands, command)
			role.Rules = append(role.Rules, rule)
		}
		return
	}

	name := writtenName(rel, o, folder)
	sameResource := func(r rbacv1.PolicyRule) bool {
		return len(r.ResourceNames) > 0 && r.Resources[0] == resource.Resource && r.APIGroups[0] == o.Group
	}
	if !slices.ContainsFunc(role.Rules, sameResource) {
		rule.ResourceNames = []string{name}
		role.Rules = append(role.Rules, rule)
	}
	named := &role.Rules[slices.IndexFunc(role.Rules, sameResource)]
	named.ResourceNames = ordered.Add(named.ResourceNames, name)

	at := slices.IndexFunc(hook.Commands, func(c []string) bool { return c[0] == inNamespace })
	if at < 0 {
		at = len(hook.Commands)
		hook.Commands = append(hook.Commands, []string{inNamespace})
	}
	hook.Commands[at] = append(hook.Commands[at], resource.String()+"/"+name)
}

// ownKubectlImage returns the image of a hook of the chart that ran kubectl, as a template in a folder would write it, or "".
func ownKubectlImage(rel *index.Release, folder string) string {
	for _, h := range rel.Hooks {
		ranKubectl := slices.ContainsFunc(h.Requests(), func(r *record.Request) bool { return strings.HasPrefix(r.By.Agent, "kubectl") })
		if len(h.Spec.Containers) != 1 || !ranKubectl {
			continue
		}
		t := template(rel, h.Manifest)
		line := t.FindOnly("image:")
		if line >= 0 && strings.HasPrefix(h.Manifest.Source.File, folder) && t.Value(line) != "" && !strings.Contains(t.Value(line), "$") {
			return t.Value(line)
		}
		return h.Spec.Containers[0].Image
	}
	return ""
}
