package proof

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// hookPods returns the pairs whose edited side is a hook that runs a pod.
func (c *comparison) hookPods() (hooks []pair) {
	for _, p := range c.pairs {
		if p.after != nil && p.after.pod != nil && p.after.hook() != nil && kube.IsJobOrPod(p.after.Ref) {
			hooks = append(hooks, p)
		}
	}
	return hooks
}

// wakes reports whether the edits have a hook start at an event at which it did not.
func (c *comparison) wakes(hook pair) bool {
	return slices.ContainsFunc(eventsOf(hook.after), func(event string) bool {
		startedBefore := hook.before != nil && hook.before.pod != nil && c.before.canStart(hook.before, event)
		return c.after.canStart(hook.after, event) && !startedBefore
	})
}

// deletable returns the resources that a workload may delete. A role that the chart does not render may allow any.
func (r *rendering) deletable(workload *object) (resources []schema.GroupResource) {
	for _, grant := range r.rbac.GrantsOf(workload.serviceAccount()) {
		if len(r.byRef[grant.Role]) == 0 && grant.Role.Name != "view" {
			resources = ordered.Add(resources, schema.GroupResource{Group: "*", Resource: "*"})
		}
		for _, rule := range grant.Rules {
			if len(ordered.Without(rule.Verbs, []string{"delete", "deletecollection", "*"})) == len(rule.Verbs) {
				continue
			}
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					resources = ordered.Add(resources, schema.GroupResource{Group: group, Resource: resource})
				}
			}
		}
	}
	return resources
}

// newlyDeletable returns the resources that a hook can delete only with the edits.
func (c *comparison) newlyDeletable(hook pair) []schema.GroupResource {
	if c.wakes(hook) || hook.before == nil || hook.before.pod == nil {
		return c.after.deletable(hook.after)
	}
	return ordered.Without(c.after.deletable(hook.after), c.before.deletable(hook.before))
}

// covers reports whether a resource of an RBAC rule, which may be a wildcard, includes a kind.
func covers(resource schema.GroupResource, kind schema.GroupKind) bool {
	sameGroup := resource.Group == "*" || resource.Group == kind.Group
	return sameGroup && (resource.Resource == "*" || resource.Resource == kube.GuessResource(kind))
}

// dataStays is the rule that an uninstall deletes no data with the edits that it spared without them.
func (e *examination) dataStays(c *comparison) *Harm {
	leavesPVC := c.after.leavesPVC() || slices.ContainsFunc(e.lifecycles, (*index.Release).LeavesPVC)
	for _, hook := range c.hookPods() {
		for _, resource := range c.newlyDeletable(hook) {
			isData := kube.IsCustomGroup(resource.Group) || slices.ContainsFunc(kube.DataKinds, func(kind schema.GroupKind) bool {
				return covers(resource, kind)
			})
			if isData || leavesPVC && covers(resource, kube.Secret) {
				return harmf("%s could delete %s, which may hold data", hook.after, resource).toData()
			}
		}
		if spared := e.sparedData(hook); spared != nil {
			return harmf("%s could delete %s, which may hold data", hook.after, spared).toData()
		}
	}
	for _, p := range c.pairs {
		if p.isEdited() && (kube.HoldsData(p.after.kind()) || leavesPVC && p.after.kind() == kube.Secret) && losesProtection(p) {
			return harmf("Helm would delete %s, which may hold data", p.after).toData()
		}
	}
	return nil
}

// sparedData returns data that stayed although a hook may delete it, if the edits change that hook's program.
// Otherwise it returns nil.
func (e *examination) sparedData(hook pair) *index.Object {
	if !hook.changedUnder(".command[", ".args[", ".env[") {
		return nil
	}
	for _, lifecycle := range e.lifecycles {
		account := record.Ref{Kind: kube.ServiceAccount.Kind, Namespace: lifecycle.Namespace, Name: hook.before.serviceAccount().Name}
		for _, o := range lifecycle.Objects.All {
			stayed := o.End().IsZero() && lifecycle.ShouldBeGone(o)
			if stayed && lifecycle.HoldsData(o) && lifecycle.RBAC().May(account, o.Ref, "delete", "deletecollection") {
				return o
			}
		}
	}
	return nil
}

// losesProtection reports whether an object loses its resource policy, or is a hook that gains a delete policy.
func losesProtection(p pair) bool {
	_, hadPolicy := p.before.doc.GetAnnotations()[kube.KeepAnnotation]
	_, hasPolicy := p.after.doc.GetAnnotations()[kube.KeepAnnotation]
	if p.before.hook() == nil || p.after.hook() == nil {
		return hadPolicy && !hasPolicy
	}
	return len(ordered.Without(kube.DeletePolicies(p.after.hook()), kube.DeletePolicies(p.before.hook()))) > 0
}

// hooksReallyRun is the rule that an edit is proved by a hook's own program, if it changes what that program does or may do.
func (e *examination) hooksReallyRun(c *comparison) *Harm {
	if c != e.tested {
		return nil
	}
	for _, hook := range c.hookPods() {
		reached := c.wakes(hook) || hook.changedUnder("ontainers[", ".securityContext.", ".serviceAccountName") || c.changesRoles(hook)
		if reached && e.isSimulated(hook) {
			return simulatedHarm(hook.after.Ref)
		}
	}
	return nil
}

func simulatedHarm(hook record.Ref) *Harm {
	return harmf("only the program of %s could prove the edit, and that hook is simulated for want of its image", hook)
}

// changesRoles reports whether the edits change a role or a binding of a hook.
func (c *comparison) changesRoles(hook pair) bool {
	needed := c.after.dependencies(hook.after)
	return slices.ContainsFunc(c.pairs, func(p pair) bool {
		if p.after == nil || p.after.Group != kube.Role.Group || !slices.Contains(needed, p.after.Ref) {
			return false
		}
		return p.before == nil || p.changedUnder(".rules[", ".subjects[")
	})
}

// isSimulated reports whether a hook was simulated or, if it has not run yet, is bound to be.
func (e *examination) isSimulated(hook pair) bool {
	for _, lifecycle := range e.lifecycles {
		for _, run := range lifecycle.Hooks {
			if run.Ref.Kind == hook.after.Kind && run.Ref.Name == hook.after.Name && len(run.Containers()) > 0 {
				return wasSimulated(run)
			}
		}
	}
	return e.NoImages && slices.ContainsFunc(hook.after.pod.Containers, func(c corev1.Container) bool { return !runsInToolbox(c) })
}

// wasSimulated reports whether none of a hook's containers ran its own program.
func wasSimulated(run *index.HookRun) bool {
	real := func(c index.Container) bool { return c.Mode != record.ModeSimulated }
	return len(run.Containers()) > 0 && !slices.ContainsFunc(run.Containers(), real)
}

// runsInToolbox reports whether a container may need only a shell and kubectl, so that the toolbox can stand in for its image.
func runsInToolbox(c corev1.Container) bool {
	if len(c.Command) == 0 {
		return strings.Contains(c.Image, "kubectl") || strings.Contains(c.Image, "toolbox")
	}
	return slices.Contains([]string{"sh", "bash", "kubectl"}, path.Base(c.Command[0])) || strings.Contains(c.Image, "toolbox")
}
