// Package rbac holds the check of the permissions that a release's pods need.
package rbac

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "rbac-denied",
	Summary: "A pod of the release was refused something that it asked of the API server.",
	Doc: `
The audit log has a 403 for a ServiceAccount that the release's pods use, from RBAC or from owner-reference admission. Exit
codes hide this: kubectl without "watch" logs an error, polls instead and exits 0.

Owner-reference admission is on, as on OpenShift. It lets a pod set blockOwnerDeletion only if the pod may update the
owner's "finalizers" subresource. Its error names the child, but the permission is needed on the owner.

The denial of an operator under "requires" is reported only where the release then fails, hangs or leaves the object behind.

Not a fault: kubectl's look at its Namespace after a NotFound, "kubectl auth can-i", and a denial that ends once a new
binding has taken effect. A denial of a permission that the uninstall had just taken away is a note. Without an audit log,
denials are read from the pods' logs.

To fix it, add the printed rule, which is the smallest that will do. If a role already has the rule, the finding says what
is wrong with its binding. If a script names a fixed namespace, that is the cause, and no rule is the fix.`,
	Run: func(rel *index.Release) []*finding.Draft {
		var drafts []*finding.Draft
		for _, workload := range rel.Denials().Workloads {
			drafts = append(drafts, denialsDraft(rel, workload, rel.Denials().ByWorkload[workload]))
		}
		return append(drafts, deniedRequiredOperators(rel)...)
	},
})

// denialsDraft returns the draft for all the denials of one workload.
func denialsDraft(rel *index.Release, workload record.Ref, denials []*index.Denial) *finding.Draft {
	whileRunning := slices.DeleteFunc(slices.Clone(denials), func(denial *index.Denial) bool { return denial.DuringShutdown })
	if len(whileRunning) > 0 {
		return runningDenialsDraft(rel, workload, whileRunning)
	}
	draft := draftWithEvidence(rel, workload, denials)
	draft.Severity = finding.Note
	draft.FollowsFailure = true
	draft.Describe("while-stopping", "It was refused only while it was shutting down, when its rights had been removed.")
	return draft.Advise("Nothing, unless it must clean up as it stops. Do that in a pre-delete hook, while its permissions exist.")
}

func runningDenialsDraft(rel *index.Release, workload record.Ref, denials []*index.Denial) *finding.Draft {
	draft := draftWithEvidence(rel, workload, denials)
	describeDenials(rel, draft, denials)
	isExplained := blameRemovedAPI(rel, draft, denials) || blameHardCodedNamespace(rel, draft, denials) ||
		blameBinding(rel, draft, denials)
	if !isExplained {
		adviseMissingRules(rel, draft, denials)
	}
	warnOfGranting(rel, draft, denials)

	draft.Detail = listOnce(denials, deniedResource)
	for _, denial := range denials {
		// The permissions that the advice grants in advance are covered by this finding too.
		for _, permission := range append(permissionsNeededNext(rel, denial), index.PermissionFor(denial.Request)) {
			draft.Parts = ordered.Add(draft.Parts, permission.Verb+" "+deniedResource(denial))
		}
	}
	draft.Without = func(reported []string) *finding.Draft {
		return unreportedDenialsDraft(rel, workload, denials, reported)
	}
	return draft
}

// blameRemovedAPI reports whether a hook was only denied the CRDs, among which kubectl looked for an API version that is gone.
func blameRemovedAPI(rel *index.Release, draft *finding.Draft, denials []*index.Denial) bool {
	listsCRDs := len(denials) == 1 && denials[0].Verb == "list" && denials[0].Resource == "customresourcedefinitions"
	return listsCRDs && slices.ContainsFunc(rel.Hooks, func(hook *index.HookRun) bool {
		return slices.Contains(hook.Pods, denials[0].Pod) && analysis.BlameRemovedAPI(rel, draft, hook)
	})
}

// warnOfGranting replaces the advice if a denial is all that keeps a hook from destroying something.
func warnOfGranting(rel *index.Release, draft *finding.Draft, denials []*index.Denial) {
	for _, denial := range denials {
		if risk := analysis.RiskOfGranting(rel, denial); risk != "" && draft.Code != "fixed-namespace" {
			draft.Advise("Do not grant this yet: %s. First have the hook delete only the release's own objects, "+
				"by name or with `-l %s`.", risk, remedy.InstanceLabel(rel))
			draft.Propose(remedy.ShowCommand(rel.Manifests.Get(draft.Object), remedy.KubectlCommand{Verb: "delete"}))
			return
		}
	}
}

// unreportedDenialsDraft returns the draft for the denials that no earlier finding has reported, or nil if there are none.
// Each element of reported is a verb and a resource, as in Draft.Parts.
func unreportedDenialsDraft(rel *index.Release, workload record.Ref, denials []*index.Denial, reported []string) *finding.Draft {
	denials = slices.DeleteFunc(slices.Clone(denials), func(denial *index.Denial) bool {
		return slices.Contains(reported, deniedVerbAndResource(denial))
	})
	if len(denials) == 0 {
		return nil
	}
	draft := runningDenialsDraft(rel, workload, denials)
	// If an earlier finding is about the same resource, only the verbs tell the two apart.
	if slices.ContainsFunc(reported, func(part string) bool { return strings.HasSuffix(part, " "+deniedResource(denials[0])) }) {
		draft.Detail = listOnce(denials, deniedVerbAndResource)
	}
	return draft
}

// deniedResource names the resource of a denial, as in "widgets.example.com" or "pods/log".
func deniedResource(denial *index.Denial) string {
	return path.Join(schema.GroupResource{Group: denial.Group, Resource: denial.Resource}.String(), denial.Subresource)
}

func deniedVerbAndResource(denial *index.Denial) string {
	return denial.Verb + " " + deniedResource(denial)
}

// listOnce calls name for each denial, and joins the distinct results with commas, in sorted order.
func listOnce(denials []*index.Denial, name func(*index.Denial) string) string {
	var names []string
	for _, denial := range denials {
		names = ordered.Add(names, name(denial))
	}
	slices.Sort(names)
	return strings.Join(names, ",")
}

// draftWithEvidence returns a new draft whose evidence quotes the first few denials.
func draftWithEvidence(rel *index.Release, workload record.Ref, denials []*index.Denial) *finding.Draft {
	draft := finding.New(rel, workload)
	first := denials[0]
	draft.Where.Container = first.InLog.Container
	draft.Where.Line = first.InLog.Line
	if first.Pod != nil {
		draft.Where.UID = first.Pod.UID
	}
	const mostQuoted = 5
	for _, denial := range denials[:min(mostQuoted, len(denials))] {
		draft.AddEvent(denial.At, "403 %s as %s%s",
			describe.Request(denial.Request), denial.ServiceAccount.Name, describe.Repeats(denial.Repeats))
		if denial == first && denial.Admission {
			draft.AddFact("admission said: %s", prose.Brief(denial.Message))
		}
	}
	if len(denials) > mostQuoted {
		draft.AddFact("and %d more kinds of request", len(denials)-mostQuoted)
	}
	return draft
}

// describeDenials says which permissions are missing and what follows from that.
// It gives the draft the code for a missing rule, which a more exact cause may replace.
func describeDenials(rel *index.Release, draft *finding.Draft, denials []*index.Denial) {
	var consequence string
	if prevented := preventedActions(rel, denials); len(prevented) > 0 {
		consequence = ", so it cannot " + prose.List(prevented, "or")
	}
	draft.Describe("missing-rule", "It may not %s%s.", strings.Join(missingPermissions(rel, denials), ", nor "), consequence)

	if slices.ContainsFunc(denials, isAboutBlockOwnerDeletion) {
		draft.AddSentence("The error names the child, but the right is needed on the owner. OpenShift enforces this.")
	}
	for _, denial := range denials {
		if !isAboutBlockOwnerDeletion(denial) {
			continue
		}
		if owners := index.BlockedOwners(rel, denial); len(owners) > 0 {
			draft.AddSentence("The owner is %s.", owners[0])
			break
		}
	}

	switch pod := denials[0].Pod; {
	case pod == nil:
	case runsOnce(pod) && pod.Succeeded(): // a long-running pod also succeeds, when it is told to stop
		draft.AddSentence("It still exited 0.")
	case !runsOnce(pod) && len(pod.Crashes()) > 0:
		draft.AddSentence("It crashes, and is restarted.")
	}
}

func isAboutBlockOwnerDeletion(denial *index.Denial) bool {
	return denial.Kind == diagnose.CannotBlockOwnerDeletion
}

// missingPermissions returns a phrase such as "get or list pods" for each resource, or for the first few if there are many.
func missingPermissions(rel *index.Release, denials []*index.Denial) []string {
	var missing []index.Permission
	for _, denial := range denials {
		missing = append(missing, denial.Missing...)
	}
	var phrases []string
	for _, rule := range groupIntoRules(missing) {
		scope := describeScope(rel, rule, denials[0].ServiceAccount)
		phrases = append(phrases, prose.List(rule.verbs, "or")+" "+rule.QualifiedResource()+scope)
	}
	const mostPhrases = 4
	switch {
	case len(phrases) == 0:
		return []string{"update the finalizers of an owner"}
	case len(phrases) > mostPhrases:
		named := phrases[:mostPhrases-1]
		return append(named, fmt.Sprintf("use %d more resources", len(phrases)-len(named)))
	}
	return phrases
}

// preventedActions says what the denials keep a pod from doing, where that is not obvious from the permissions.
func preventedActions(rel *index.Release, denials []*index.Denial) []string {
	var actions []string
	for _, denial := range denials {
		switch {
		case isAboutBlockOwnerDeletion(denial):
			actions = ordered.Add(actions, "set blockOwnerDeletion on the "+denial.Resource+" that it writes")
		case denial.Kind == diagnose.CannotSetOwner:
			actions = ordered.Add(actions, "change their owners")
		case denial.Kind == diagnose.Escalation:
			actions = ordered.Add(actions, "grant that to others")
		case len(denials) == 1 && denial.Verb == "watch" && isPartOfKubectlDelete(rel, denial):
			actions = append(actions, "wait for them")
		}
	}
	return actions
}

// blameHardCodedNamespace reports whether a denial comes from a hard-coded namespace in the workload's script. If so, it adds
// that cause and its advice to the draft.
func blameHardCodedNamespace(rel *index.Release, draft *finding.Draft, denials []*index.Denial) bool {
	workload := rel.Manifests.Get(draft.Object)
	for _, denial := range denials {
		inOwnNamespace := index.PermissionFor(denial.Request)
		inOwnNamespace.Namespace = denial.ServiceAccount.Namespace
		// A system namespace has objects of its own, which a hook may really need.
		mayBeMeant := strings.HasPrefix(denial.Namespace, "kube-") && rel.RBAC().Granting(denial.ServiceAccount, inOwnNamespace) == nil
		if mayBeMeant || worksClusterWide(rel, denial) || !analysis.NamesFixedNamespace(rel, workload, denial.Namespace) {
			continue
		}
		draft.Code = "fixed-namespace"
		draft.AddSentence("The cause is that it names the namespace %s, wherever the release is installed.", denial.Namespace)
		analysis.AdviseReleaseNamespace(draft, workload, denial.Namespace)
		return true
	}
	return false
}

// worksClusterWide reports whether a denied ServiceAccount has other verbs on the same resource in all namespaces. It is then
// meant to work beyond its own, and would be denied there too.
func worksClusterWide(rel *index.Release, denial *index.Denial) bool {
	resource := schema.GroupResource{Group: denial.Group, Resource: denial.Resource}
	inOwnNamespace := index.PermissionFor(denial.Request)
	inOwnNamespace.Namespace = denial.ServiceAccount.Namespace
	return rel.RBAC().Granting(denial.ServiceAccount, inOwnNamespace) == nil &&
		slices.ContainsFunc(rel.RBAC().GrantsOf(denial.ServiceAccount), func(grant *index.Grant) bool {
			return grant.Binding.Namespace == "" &&
				grant.AllowsOnAll(resource, "get", "list", "watch", "create", "update", "patch", "delete")
		})
}

// blameBinding reports whether some role has a missing permission but is not bound as it must be, and if so says why.
func blameBinding(rel *index.Release, draft *finding.Draft, denials []*index.Denial) bool {
	for _, denial := range denials {
		for _, permission := range denial.Missing {
			search := bindingSearch{rel: rel, draft: draft, serviceAccount: denial.ServiceAccount, permission: permission}
			grant := rel.RBAC().Granting(denial.ServiceAccount, permission)
			switch {
			case grant != nil && search.explainAbsentGrant(grant, denial.At):
				draft.Code = "lapsed-grant"
				return true
			case grant == nil && search.explainWrongBinding():
				draft.Code = "wrong-binding"
				return true
			}
		}
	}
	return false
}

// deniedRequiredOperators returns the drafts for the denials of operators under "requires" that may be why the release failed.
func deniedRequiredOperators(rel *index.Release) []*finding.Draft {
	var drafts []*finding.Draft
	for i := range rel.Required {
		operator := index.New(rel.Recording).Open(&rel.Required[i], record.PartyRequired)
		for _, workload := range operator.Denials().Workloads {
			denials := slices.DeleteFunc(slices.Clone(operator.Denials().ByWorkload[workload]), func(denial *index.Denial) bool {
				return !mayHaveHarmed(rel, denial)
			})
			if len(denials) > 0 {
				drafts = append(drafts, markAsRequired(rel, denialsDraft(operator, workload, denials)))
			}
		}
	}
	return drafts
}

// markAsRequired adds to a draft, which may be nil, that its chart is only listed under "requires", and so is not repaired.
func markAsRequired(rel *index.Release, draft *finding.Draft) *finding.Draft {
	if draft == nil {
		return nil
	}
	draft.AddFact(`it is from "requires", and is reported since %s depends on its work`, rel.Name)
	draft.Withheld = cmp.Or(draft.Withheld, `its chart is only under "requires"; list it under "releases" to have it repaired`)
	without := draft.Without
	draft.Without = func(reported []string) *finding.Draft { return markAsRequired(rel, without(reported)) }
	return draft
}
