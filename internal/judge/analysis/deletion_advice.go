package analysis

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// DeleteInHookAdvice says how a delete hook would remove an object that outlived the release. The sentence has no full stop.
func DeleteInHookAdvice(rel *index.Release, o *index.Object) string {
	advice := DeleteAtEventAdvice(rel, o, remedy.CleanupEvent(o))
	if remedy.NeedsControllerToGo(o) {
		return advice + ", while the controller of its finalizer still runs"
	}
	return advice
}

// DeleteAtEventAdvice says how a hook of a given event would remove an object. The sentence has no full stop.
func DeleteAtEventAdvice(rel *index.Release, o *index.Object, event string) string {
	return "Run `" + deleteCommand(rel, o) + "` in a `" + event + "` hook that may get, list, watch and delete it"
}

func deleteCommand(rel *index.Release, o *index.Object) string {
	kind := strings.ToLower(o.Kind)
	if kube.IsCustomGroup(o.Group) {
		kind += "." + o.Group
	}
	if o.Party == record.PartyUser && o.Parent == "" && rel.IsUsersOwn(o) {
		if o.Namespace == "" {
			return "kubectl delete " + kind + " --all"
		}
		return "kubectl delete " + kind + " --all --all-namespaces"
	}
	target := remedy.TemplatedObjectName(rel, o)
	// A generated name, or one after a user's object, differs in the next install, so only a label selector can find the object.
	if rel.HasRandomName(o.Ref) || rel.IsUsersOwn(o) {
		target = "-l " + remedy.InstanceLabel(rel)
		if key := remedy.ReleaseLabel(rel, o.Meta.Labels); key != "" {
			target = "-l " + remedy.TemplatedLabel(rel, key, o.Meta.Labels[key])
		}
	}
	if o.Namespace != "" && o.Namespace != rel.Namespace {
		target += " -n " + o.Namespace
	}
	return "kubectl delete " + kind + " " + target + " --ignore-not-found"
}

// HookThatDeletedTooLate returns the post-delete hook that deleted an object which then stayed terminating, or nil. At
// post-delete the controller that would remove the object's finalizer has already been uninstalled.
func HookThatDeletedTooLate(rel *index.Release, o *index.Object) *index.HookRun {
	if !o.Survived() || !remedy.NeedsControllerToGo(o) {
		return nil
	}
	for _, hook := range rel.Hooks {
		if hook.Event == "post-delete" && slices.Contains(hook.Pods, rel.Objects.Pod(o.Deleted.By.Pod)) {
			return hook
		}
	}
	return nil
}

// AdviseMoveToPreDelete advises that a post-delete hook, and the hook objects that only it uses, run at pre-delete instead.
// The controller that removes the finalizer of the terminating object is still running then.
func AdviseMoveToPreDelete(rel *index.Release, draft *finding.Draft, hook *index.HookRun, terminating *index.Object) {
	draft.Advise("Make %s a `pre-delete` hook, with what it needs: only then does the controller of the finalizer of %s still run.",
		hook.Ref, terminating.Kind)
	for _, m := range rel.Manifests.All {
		servesOnlyThisHook := slices.Equal(rel.UsedBy()[rel.Manifests.InstalledRef(m)], []*record.Manifest{hook.Manifest})
		movesWithIt := servesOnlyThisHook && m.Hook.On("post-delete") && !m.Hook.On("pre-delete")
		if m != hook.Manifest && !movesWithIt {
			continue
		}
		var events []string
		for _, event := range m.Hook.Events {
			events = ordered.Add(events, strings.Replace(event, "post-delete", "pre-delete", 1))
		}
		draft.Propose(remedy.SetHookEvents(m, events))
	}
}

// AdviseKeeping says how an object of the chart survives the uninstall: by the chart's own value for that if it has one, or
// else by the keep policy. The manifest may be nil.
func AdviseKeeping(draft *finding.Draft, m *record.Manifest) {
	if setting := remedy.ChoiceWith(m, record.EffectKeep); setting != nil {
		draft.Advise("Set the chart's value `%s=%s`, which gives it the keep policy.", setting.Key, setting.Value)
		draft.Propose(remedy.SetChoice(m, setting))
		return
	}
	draft.Advise("Give it the keep policy, `%s: keep`.", kube.KeepAnnotation).Propose(remedy.Keep(m))
}
