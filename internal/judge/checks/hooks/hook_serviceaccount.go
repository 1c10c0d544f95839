package hooks

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "hook-serviceaccount",
	Summary: "A hook's ServiceAccount, role or binding did not exist for the whole life of its pod.",
	Doc: `
The ServiceAccount, or a role or binding that it needs, was never created, was created too late, or was deleted too early.
There are three common ways. An ordinary object does not yet exist for a pre-install hook, and no longer exists for a
post-delete hook. Helm orders hooks by weight and then by name, not by kind, so a ServiceAccount can come after the Job
that Helm is waiting for. And when a Job outlasts the timeout, Helm deletes the earlier "hook-succeeded" objects and leaves
the Job running; the slow-hook probe provokes that, and what it finds is a warning.

Of a hook that did not really run, the manifests alone tell. The check also finds a workload whose ServiceAccount is a hook:
an upgrade recreates it, and the tokens of the running pods stop working.

Not a fault: deletion after the pod has ended, a pre-delete hook with an ordinary ServiceAccount, and a hook that deletes
its own permissions as its last step.

To fix it, make the ServiceAccount, role and binding hooks of the same events as the Job, with a lower weight. Give the Job
an "activeDeadlineSeconds" below the timeout, so that it ends before they are deleted.`,
	Run: func(rel *index.Release) []*finding.Draft {
		observed := checks.EachHook(missingIdentity)(rel)
		return slices.Concat(observed, eachUnobservedHook(rel, unobservedIdentity), serviceAccountsReplacedInUpgrade(rel))
	},
})

// missingIdentity returns a draft if a hook's pod lacked its ServiceAccount, or one of the account's roles or bindings, or
// else nil.
func missingIdentity(rel *index.Release, hook *index.HookRun) *finding.Draft {
	serviceAccount := hook.ServiceAccount()
	var rolesAndBindings []record.Ref
	for _, grant := range rel.RBAC().ByServiceAccount[serviceAccount] {
		rolesAndBindings = ordered.Add(rolesAndBindings, grant.Role, grant.Binding)
	}
	if lacksServiceAccount(rel, hook) {
		return missingObject(rel, hook, serviceAccount, rolesAndBindings)
	}
	if draft := checkDeletionWhileRunning(rel, hook, append([]record.Ref{serviceAccount}, rolesAndBindings...)); draft != nil {
		return draft
	}
	// A ServiceAccount may have bindings that this hook has no use for, so only a denial proves that one was needed.
	for _, denial := range rel.Denials().ByWorkload[hook.Ref] {
		if denial.DuringShutdown || !slices.Contains(hook.Pods, denial.Pod) || len(denial.Missing) == 0 {
			continue
		}
		grant := rel.RBAC().Granting(serviceAccount, denial.Missing[0])
		if grant == nil {
			continue
		}
		if absent := rel.RBAC().MissingAt(grant, denial.At); absent != nil {
			return missingObject(rel, hook, *absent, []record.Ref{grant.Role, grant.Binding})
		}
	}
	return nil
}

// serviceAccountsReplacedInUpgrade finds the workloads whose running pods lost their ServiceAccount because
// it is an upgrade hook.
func serviceAccountsReplacedInUpgrade(rel *index.Release) []*finding.Draft {
	upgrade := rel.Phase(record.PhaseUpgrade)
	if upgrade == nil {
		return nil
	}
	var drafts []*finding.Draft
	for _, pod := range rel.Objects.OfKind(kube.Pod) {
		if !rel.Owns(pod) || kube.IsJobOrPod(pod.TopOwner().Ref) || !pod.AliveAt(upgrade.End) {
			continue
		}
		m := rel.Manifests.Get(pod.ServiceAccount())
		if m == nil || m.Hook == nil {
			continue
		}
		for _, serviceAccount := range rel.Objects.AllNamed(pod.ServiceAccount()) {
			if serviceAccount.EndedBy(upgrade.End) && serviceAccount.End().After(pod.Created.At) {
				drafts = append(drafts, replacedAccountDraft(rel, pod, serviceAccount, m))
			}
		}
	}
	return drafts
}

func replacedAccountDraft(rel *index.Release, pod, serviceAccount *index.Object, m *record.Manifest) *finding.Draft {
	draft := finding.New(rel, pod.AuthoredRef())
	draft.Describe("replaced-in-upgrade",
		"%s is a hook, so an upgrade deletes it under the running pods, whose tokens then stop working.", serviceAccount.Ref)
	draft.Where.UID = serviceAccount.UID
	draft.AddOtherDeletion(serviceAccount)
	draft.AddLifetime(serviceAccount.Ref)
	draft.AddLifetime(pod.Ref)
	draft.Advise("Make %s an ordinary object, and give any hook that needs it one of its own.", serviceAccount.Ref)
	analysis.ProposeOrdinaryObject(draft, m)
	return draft
}
