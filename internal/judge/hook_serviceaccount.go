package judge

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const hookServiceAccount = "hook-serviceaccount"

var _ = define(definition{
	name:    hookServiceAccount,
	summary: "A hook's ServiceAccount, role or binding did not exist for the whole life of its pod.",
	doc: `The account, or a role or binding that it needs, was never made, was made too late, or was removed too early. There are three common ways. An ordinary object does not yet exist for a pre-install hook, and no longer for a post-delete hook. Helm orders hooks by weight and then by name, not by kind, so an account can come after the Job that Helm is waiting for. And when a Job outlasts the timeout, Helm deletes the earlier "hook-succeeded" objects and leaves the Job running; the slow-hook probe provokes that, and what it finds is a warning.

The check also finds a workload whose account is a hook: an upgrade makes it anew, and the tokens of the running pods stop working.

Not a fault: removal after the pod has ended, a pre-delete hook on an ordinary account, and a hook that deletes its own rights as its last act.

To fix it, make the account, role and binding hooks of the same events as the Job, with a lower weight. Give the Job an "activeDeadlineSeconds" below the timeout, so that it ends before they go.`,
	run: func(rel *index.Release) []*fault {
		var found []*fault
		for _, h := range rel.Hooks {
			if f := accountFault(rel, h); f != nil {
				found = append(found, f)
			}
		}
		return append(found, replacedAccounts(rel)...)
	},
})

func accountFault(rel *index.Release, h *index.HookRun) *fault {
	account := h.ServiceAccount()
	var rights []record.Ref
	for _, g := range rel.RBAC().ByServiceAccount[account] {
		rights = ordered.Add(rights, g.Role, g.Binding)
	}
	if missingAccount(rel, h) {
		return absenceFault(rel, h, account, rights)
	}
	if f := removalFault(rel, h, append([]record.Ref{account}, rights...)); f != nil {
		return f
	}
	// An account may have bindings that this hook has no use for, so only a denial proves the need.
	for _, d := range rel.Denials().ByWorkload[h.Ref] {
		if d.DuringShutdown || !slices.Contains(h.Pods, d.Pod) || len(d.Missing) == 0 {
			continue
		}
		if g := rel.RBAC().Granting(account, d.Missing[0]); g != nil {
			if gone := rel.RBAC().MissingAt(g, d.At); gone != nil {
				return absenceFault(rel, h, *gone, []record.Ref{g.Role, g.Binding})
			}
		}
	}
	return nil
}

// missingAccount reports whether a hook got no pod for want of its account.
func missingAccount(rel *index.Release, h *index.HookRun) bool {
	account := h.ServiceAccount()
	if h.Succeeded || len(h.Pods) > 0 || account.Name == "default" || rel.Objects.Existed(account, h.Start, h.Phase.End) {
		return false
	}
	// Outside the release's namespace, what was there beforehand is not recorded.
	return rel.Manifests.Get(account) != nil || account.Namespace == rel.Namespace ||
		slices.ContainsFunc(h.Obstacles(), func(b index.Obstacle) bool { return strings.Contains(b.Message, "service account") })
}

// replacedAccounts finds workloads whose pods lost their account to an upgrade's hooks.
func replacedAccounts(rel *index.Release) []*fault {
	upgrade := rel.Phase(record.PhaseUpgrade)
	if upgrade == nil {
		return nil
	}
	var found []*fault
	for _, pod := range rel.Objects.OfKind(kube.Pod) {
		if !rel.Owns(pod) || kube.IsJobOrPod(pod.TopOwner().Ref) || !pod.AliveAt(upgrade.End) {
			continue
		}
		for _, account := range rel.Objects.AllNamed(pod.ServiceAccount()) {
			if m := rel.Manifests.Get(account.Ref); m != nil && m.Hook != nil && account.EndedBy(upgrade.End) && account.End().After(pod.Created.At) {
				f := newFault(rel, pod.AuthoredRef()).is("replaced-in-upgrade", "%s is a hook, so an upgrade deletes it under the running pods, whose tokens then stop working.", account.Ref)
				f.Where.UID = account.UID
				f.prove(account.End(), "%s deleted %s", who(rel, account.Deleted.By), account.Ref)
				f.state("%s", lifetime(rel, account.Ref))
				f.state("%s", lifetime(rel, pod.Ref))
				makeOrdinary(rel, f, m, "Make "+account.String()+" an ordinary object, and give any hook that needs it one of its own.")
				found = append(found, f)
			}
		}
	}
	return found
}
