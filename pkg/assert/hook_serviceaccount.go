package assert

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

var hookServiceAccountCheck = definition{
	name:    hookServiceAccount,
	summary: "A hook's ServiceAccount, role or binding did not exist for the whole life of its pod.",
	doc: `The account, or a role or binding that it needs, was never made, was made too late, or was removed too early. There are three common ways. An ordinary object does not yet exist for a pre-install hook, and no longer for a post-delete hook. Helm orders hooks by weight and then by name, not by kind, so an account can come after the Job that Helm is waiting for. And when a Job outlasts the timeout, Helm deletes the earlier "hook-succeeded" objects and leaves the Job running; the slow-hook probe provokes that.

The check also finds a workload whose account is a hook: an upgrade makes it anew, and the tokens of the running pods stop working.

Not a fault: removal after the pod has ended, a pre-delete hook on an ordinary account, and a hook that deletes its own rights as its last act.

To fix it, make the account, role and binding hooks of the same events as the Job, with a lower weight. Give the Job the "hook-failed" delete policy, so that it goes when they go.`,
	run: func(v *view) []*fault {
		var found []*fault
		for _, h := range v.hooks {
			if f := v.accountFault(h); f != nil {
				found = append(found, f)
			}
		}
		return append(found, v.replacedAccounts()...)
	},
}

func (v *view) accountFault(h *hookRun) *fault {
	account := h.account()
	var rights []record.Ref
	for _, g := range v.rbac().byAccount[account] {
		rights = appendNew(rights, g.role, g.binding)
	}
	if v.missingAccount(h) {
		return v.absenceFault(h, account, rights)
	}
	if f := v.removalFault(h, append([]record.Ref{account}, rights...)); f != nil {
		return f
	}
	// An account may have bindings that this hook has no use for, so only a denial proves the need.
	for _, d := range v.denials().of[h.ref] {
		if d.late || !slices.Contains(h.pods, d.pod) || len(d.missing) == 0 {
			continue
		}
		if g := v.rbac().granting(account, d.missing[0]); g != nil {
			if gone := v.lapsed(g, d.At); gone != nil {
				return v.absenceFault(h, *gone, []record.Ref{g.role, g.binding})
			}
		}
	}
	return nil
}

// missingAccount reports whether a hook got no pod for want of its account.
func (v *view) missingAccount(h *hookRun) bool {
	account := h.account()
	if h.succeeded || len(h.pods) > 0 || account.Name == "default" || v.existed(account, h.start, h.phase.End) {
		return false
	}
	// Outside the release's namespace, what was there beforehand is not recorded.
	return v.manifest(account) != nil || account.Namespace == v.Release.Namespace ||
		slices.ContainsFunc(v.hookObstacles(h), func(b obstacle) bool { return strings.Contains(b.message, "service account") })
}

// replacedAccounts finds workloads whose pods lost their account to an upgrade's hooks.
func (v *view) replacedAccounts() []*fault {
	upgrade := v.Phase(record.PhaseUpgrade)
	if upgrade == nil {
		return nil
	}
	var found []*fault
	for _, pod := range v.byKind[podKind] {
		if pod.Party != record.PartyRelease || runsPods(pod.top().Ref) || !v.aliveAt(pod, upgrade.End) {
			continue
		}
		for _, account := range v.lives[accountOfPod(pod)] {
			if m := v.manifest(account.Ref); m != nil && m.Hook != nil && account.endedBy(upgrade.End) && account.end().After(pod.Created.At) {
				f := v.newFault(v.written(pod), "%s is a hook, so an upgrade deletes it under the running pods, whose tokens then stop working.", account.Ref)
				f.Where.UID = account.UID
				v.prove(f, account.end(), "%s deleted %s", v.who(account.Deleted.By), account.Ref)
				f.state("%s", v.lifetime(account.Ref))
				f.state("%s", v.lifetime(pod.Ref))
				f.remedy(v.template(m).unhook(), "Make %s an ordinary object. If a hook needs an account, give it one of its own.", account.Ref)
				found = append(found, f)
			}
		}
	}
	return found
}
