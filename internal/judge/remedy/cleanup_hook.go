package remedy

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

// MostCleanupTargets is the maximum number of objects that one cleanup hook deletes. With more, the chart should use an
// ownerReference or a label instead of a list of names.
const MostCleanupTargets = 20

// cleanupWeight is the hook weight that makes a cleanup hook run after the chart's own hooks,
// which may still need what it deletes.
const cleanupWeight = 100

// NeedsControllerToGo reports whether an object can be deleted only while the controller of its finalizer runs.
func NeedsControllerToGo(o *index.Object) bool {
	return !o.Is(kube.PVC) && len(o.BlockingFinalizers()) > 0
}

// CleanupEvent returns the Helm hook event at which a cleanup hook can delete an object. That is post-delete, except for three
// cases that need pre-delete. An object with a finalizer needs its controller to be still running. A custom resource that the
// chart renders as a hook may have a finalizer on another cluster. Deleting a cluster-scoped object needs a ClusterRole, which
// under Argo CD must be an ordinary object, and so is gone by post-delete.
func CleanupEvent(o *index.Object) string {
	if NeedsControllerToGo(o) || o.IsHook() && kube.IsCustomGroup(o.Group) || o.Namespace == "" {
		return "pre-delete"
	}
	return "post-delete"
}

// AddCleanupHook adds a delete hook that deletes an object, together with the other candidates in the same cleanupGroup. The
// hook gets only the permissions that it needs. Nothing is proposed unless the object is among the candidates.
func AddCleanupHook(object *index.Object, candidates []*index.Object) Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		group := cleanupGroupOf(rel, object)
		targets := slices.DeleteFunc(slices.Clone(candidates), func(o *index.Object) bool {
			cannotBeFound := rel.HasRandomName(o.Ref) && ReleaseLabel(rel, o.Meta.Labels) == ""
			return cannotBeFound || cleanupGroupOf(rel, o) != group
		})
		if !slices.Contains(targets, object) || len(targets) > MostCleanupTargets {
			return nil
		}
		slices.SortFunc(targets, func(a, b *index.Object) int { return kube.CompareRefs(a.Ref, b.Ref) })

		hook := newCleanupHook(rel, group)
		for _, target := range targets {
			hook.addTarget(target)
		}
		file := topTemplates + hook.Stem
		if group.event == "pre-delete" {
			file += "-first"
		}
		return []edit.Change{edit.NewFile(rel.Manifests, file, hook.String())}
	}}
}

// cleanupGroup is what the objects that one hook deletes have in common.
type cleanupGroup struct {
	event     string
	holdsData bool
	// folder holds the template that the objects came from.
	folder string
	// conditions holds the template's "if" actions that enclose the objects, one on each line. The hook is rendered under the
	// same conditions, so that it never deletes an object of the same name that the user provided.
	conditions string
	// namespace is the expression with which that template writes the release's namespace.
	namespace string
}

func cleanupGroupOf(rel *index.Release, o *index.Object) cleanupGroup {
	group := cleanupGroup{
		event:     CleanupEvent(o),
		holdsData: rel.HoldsData(o),
		folder:    topTemplates,
		namespace: ReleaseNamespace(rel),
	}
	origin := o.OriginManifest()
	if origin == nil {
		return group
	}
	t := open(rel, origin)
	if chart, _, found := strings.Cut(origin.Source.File, "/templates/"); found && strings.HasPrefix(chart, "charts/") {
		group.folder = chart + "/templates/"
	}
	group.conditions = strings.Join(t.Conditions(), "\n")
	if origin.Namespace == rel.Namespace {
		group.namespace = cmp.Or(t.NamespaceExpression(), group.namespace)
	}
	return group
}

// enclosingActions returns the actions around the group's hook. For a subchart's objects, they first enter the subchart's scope.
func (g cleanupGroup) enclosingActions() []string {
	var actions []string
	for _, subchart := range strings.Split(strings.TrimSuffix(g.folder, "templates/"), "charts/")[1:] {
		actions = append(actions, fmt.Sprintf(`{{- with index .Subcharts %q }}{{ $ := . }}`, strings.TrimSuffix(subchart, "/")))
	}
	for condition := range strings.Lines(g.conditions) {
		actions = append(actions, strings.TrimSpace(condition))
	}
	return actions
}

// cleanupHook is a cleanup hook to which targets are being added.
type cleanupHook struct {
	edit.Cleanup
	rel *index.Release
	// folder holds the templates in whose scope the hook is rendered.
	folder string
}

func newCleanupHook(rel *index.Release, group cleanupGroup) *cleanupHook {
	served := &record.Hook{Events: []string{group.event}, Weight: cleanupWeight}
	hook := edit.Cleanup{
		Stem:                "remove-leftovers",
		ValuesKey:           kube.CleanupValuesKey,
		Conditions:          group.enclosingActions(),
		Account:             edit.Object{Name: edit.CleanupName, Namespace: group.namespace, Serves: served},
		Image:               chartsKubectlImage(rel, group.folder),
		TakesGlobalRegistry: !setsGlobalRegistry(rel),
		// If the workloads have pull secrets, a later edit copies them to this hook, as it does for any hook that lacks them.
		TakesPullSecrets: !slices.ContainsFunc(rel.Manifests.All, hasPullSecrets),
	}
	if group.holdsData {
		hook.Stem = "remove-data"
	}
	return &cleanupHook{Cleanup: hook, rel: rel, folder: group.folder}
}

func hasPullSecrets(m *record.Manifest) bool {
	spec := kube.PodSpec(m.Ref, m.Body)
	return spec != nil && len(spec.ImagePullSecrets) > 0
}

// setsGlobalRegistry reports whether values.yaml names a registry. Such a registry is the chart's own, and has no kubectl image.
func setsGlobalRegistry(rel *index.Release) bool {
	var values struct {
		Global struct{ ImageRegistry json.RawMessage }
	}
	err := yaml.Unmarshal([]byte(rel.Files["values.yaml"]), &values)
	return err != nil || !slices.Contains([]string{"", `""`, "null"}, string(values.Global.ImageRegistry))
}

// chartsKubectlImage returns the image of one of the chart's hooks that ran kubectl, or "" if none did. Where it can, it
// returns the template expression for that image, valid in the given folder of templates.
func chartsKubectlImage(rel *index.Release, folder string) string {
	byKubectl := func(request *record.Request) bool { return strings.HasPrefix(request.By.Agent, "kubectl") }
	for _, hook := range rel.Hooks {
		if len(hook.Spec.Containers) != 1 || !slices.ContainsFunc(hook.Requests(), byKubectl) {
			continue
		}
		t := open(rel, hook.Manifest)
		if line := t.FindOnly("image:"); line != noLine && strings.HasPrefix(hook.Manifest.Source.File, folder) {
			// A variable of that template would not be defined in the new one.
			if written := t.Value(line); written != "" && !strings.Contains(written, "$") {
				return written
			}
		}
		return hook.Spec.Containers[0].Image
	}
	return ""
}

// roleIn returns the hook's role for a namespace, or for the cluster if that is "". It adds the role if there is none yet.
func (h *cleanupHook) roleIn(namespace string) *edit.Rights {
	role := h.Account
	if namespace != h.rel.Namespace {
		role.Namespace = namespace
		role.Name += "-" + releaseNamespaceAction // releases in other namespaces have a role there too
	}
	if namespace == "" {
		role.HookCondition = edit.UnderHelm
	}
	i := slices.IndexFunc(h.Rights, func(existing edit.Rights) bool { return existing.Object == role })
	if i < 0 {
		i = len(h.Rights)
		h.Rights = append(h.Rights, edit.Rights{Object: role, Account: h.Account})
	}
	return &h.Rights[i]
}

// addTarget gives the hook the command and the rule to delete one more object.
func (h *cleanupHook) addTarget(o *index.Object) {
	role := h.roleIn(o.Namespace)
	resource := schema.GroupResource{Group: o.Group, Resource: h.rel.Kinds.Resource(o.Ref)}
	rule := rbacv1.PolicyRule{
		APIGroups: []string{o.Group},
		Resources: []string{resource.Resource},
		Verbs:     []string{"get", "list", "watch", "delete"},
	}
	namespaceFlag := "--namespace=" + cmp.Or(role.Namespace, h.Account.Namespace)
	if h.rel.HasRandomName(o.Ref) {
		label := ReleaseLabel(h.rel, o.Meta.Labels)
		command := []string{"--selector=" + TemplatedLabel(h.rel, label, o.Meta.Labels[label]), namespaceFlag, resource.String()}
		if !slices.ContainsFunc(h.Commands, func(existing []string) bool { return slices.Equal(existing, command) }) {
			h.Commands = append(h.Commands, command)
			role.Rules = append(role.Rules, rule)
		}
		return
	}

	name := objectNameIn(h.rel, h.folder, o)
	ruleIndex := slices.IndexFunc(role.Rules, func(existing rbacv1.PolicyRule) bool {
		return len(existing.ResourceNames) > 0 && existing.Resources[0] == resource.Resource && existing.APIGroups[0] == o.Group
	})
	if ruleIndex < 0 {
		ruleIndex = len(role.Rules)
		role.Rules = append(role.Rules, rule)
	}
	role.Rules[ruleIndex].ResourceNames = ordered.Add(role.Rules[ruleIndex].ResourceNames, name)

	commandIndex := slices.IndexFunc(h.Commands, func(existing []string) bool { return existing[0] == namespaceFlag })
	if commandIndex < 0 {
		commandIndex = len(h.Commands)
		h.Commands = append(h.Commands, []string{namespaceFlag})
	}
	h.Commands[commandIndex] = append(h.Commands[commandIndex], resource.String()+"/"+name)
}
