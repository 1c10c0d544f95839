package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const rbacDenied = "rbac-denied"

var _ = define(definition{
	name:    rbacDenied,
	summary: "A pod of the release was refused something that it asked of the API server.",
	doc: `The audit log has a 403 for a ServiceAccount that the release's pods use, from RBAC or from owner-reference admission. Exit codes hide this: kubectl without "watch" logs an error, polls instead and exits 0.

Owner-reference admission is on, as on OpenShift. It lets a pod set blockOwnerDeletion only if the pod may update the owner's "finalizers" subresource. Its error names the child, but the right is needed on the owner.

The denial of an operator under "requires" is reported only where the release then fails, hangs or leaves the object behind.

Not a fault: kubectl's look at its Namespace after a NotFound, "kubectl auth can-i", and a denial that clears once a new binding has spread. A denial of a right that the uninstall had just taken away is a note. Without an audit log, denials are read from the pods' logs.

To fix it, add the printed rule, which is the smallest that will do. If a role already has the rule, the finding says what is wrong with its binding. If a script names a fixed namespace, that is the cause, and no rule is the fix.`,
	run: func(rel *index.Release) []*fault {
		var found []*fault
		for _, object := range rel.Denials().Workloads {
			found = append(found, deniedFault(rel, object, rel.Denials().ByWorkload[object]))
		}
		return append(found, requiredDenials(rel)...)
	},
})

func deniedFault(rel *index.Release, object record.Ref, denials []*index.Denial) *fault {
	f := newFault(rel, object)
	if standing := slices.DeleteFunc(slices.Clone(denials), func(d *index.Denial) bool { return d.DuringShutdown }); len(standing) > 0 {
		denials = standing
	}
	first := denials[0]
	f.Where.Container, f.Where.Line = first.InLog.Container, first.InLog.Line
	if first.Pod != nil {
		f.Where.UID = first.Pod.UID
	}
	const most = 5
	for _, d := range denials[:min(most, len(denials))] {
		f.prove(d.At, "403 %s as %s%s", requestText(d.Request), d.ServiceAccount.Name, times(d.Repeats))
		if d.Admission && len(f.Evidence) == 1 {
			f.state("admission said: %s", prose.Brief(d.Message))
		}
	}
	if len(denials) > most {
		f.state("and %d more kinds of request", len(denials)-most)
	}
	if first.DuringShutdown {
		f.Severity, f.aftermath = Note, true
		f.is("while-stopping", "It was refused only while it was shutting down, when its rights had been removed.")
		f.remedy(edit.Change{}, "Nothing, unless it must clean up as it stops. Do that in a pre-delete hook, while its rights exist.")
		return f
	}
	f.Detail = deniedResources(denials)
	f.Message = deniedMessage(rel, denials)
	if !blameFixedNamespace(rel, f, denials) {
		fixRights(rel, f, denials)
	}
	return f
}

// deniedResources lists the resources of some denials, as in "secrets,widgets.example.com".
func deniedResources(denials []*index.Denial) string {
	var resources []string
	for _, d := range denials {
		resources = ordered.Add(resources, strings.TrimSuffix(d.Resource+"."+d.Group, "."))
	}
	slices.Sort(resources)
	return strings.Join(resources, ",")
}

func requestText(r *record.Request) string {
	text := r.Verb + " " + r.Resource
	if r.Group != "" {
		text += "." + r.Group
	}
	for _, part := range []string{r.Name, r.Subresource} {
		if part != "" {
			text += "/" + part
		}
	}
	return text
}

func deniedMessage(rel *index.Release, denials []*index.Denial) string {
	var missing []index.Permission
	var consequences []string
	for _, d := range denials {
		missing = append(missing, d.Missing...)
		switch {
		case d.Kind == diagnose.CannotBlockOwnerDeletion:
			consequences = ordered.Add(consequences, "set blockOwnerDeletion on the "+d.Resource+" that it writes")
		case d.Kind == diagnose.CannotSetOwner:
			consequences = ordered.Add(consequences, "change their owners")
		case d.Kind == diagnose.Escalation:
			consequences = ordered.Add(consequences, "grant that to others")
		case len(denials) == 1 && d.Verb == "watch" && deletesWithKubectl(rel, d):
			consequences = append(consequences, "wait for them")
		}
	}
	var phrases []string
	for _, rule := range groupRights(missing) {
		phrases = append(phrases, prose.List(rule.verbs, "or")+" "+rule.QualifiedResource()+scopeText(rel, rule.Permission, denials[0].ServiceAccount))
	}
	if len(phrases) == 0 {
		phrases = []string{"update the finalizers of an owner"}
	}
	if len(phrases) > 4 {
		phrases = append(phrases[:3], fmt.Sprintf("use %d more resources", len(phrases)-3))
	}
	message := "It may not " + strings.Join(phrases, ", nor ")
	if len(consequences) > 0 {
		message += ", so it cannot " + prose.List(consequences, "or")
	}
	message += "."
	first := denials[0]
	if slices.ContainsFunc(denials, func(d *index.Denial) bool { return d.Kind == diagnose.CannotBlockOwnerDeletion }) {
		message += " The error names the child, but the right is needed on the owner. OpenShift enforces this."
		for _, d := range denials {
			if owners := index.BlockedOwners(rel, d); d.Kind == diagnose.CannotBlockOwnerDeletion && len(owners) > 0 {
				message += " The owner is " + owners[0].String() + "."
				break
			}
		}
	}
	switch {
	case first.Pod == nil:
	case first.Pod.Succeeded() && runsOnce(first.Pod): // a workload's pod succeeds when it is told to stop
		message += " It still exited 0."
	case len(first.Pod.Crashes()) > 0 && !runsOnce(first.Pod):
		message += " It crashes, and is restarted."
	}
	return message
}

// scopeText says where a right is needed, unless that is the obvious place.
func scopeText(rel *index.Release, r index.Permission, account record.Ref) string {
	resource, _, _ := strings.Cut(r.Resource, "/")
	kind, known := rel.Kinds.Served(r.Group, resource)
	switch {
	case r.Namespace == "" && (kind.Namespaced || !known):
		return " at cluster scope"
	case r.Namespace != "" && r.Namespace != account.Namespace:
		return " in namespace " + r.Namespace
	}
	return ""
}

// deletesWithKubectl reports whether a denial is part of a "kubectl delete" that waits.
func deletesWithKubectl(rel *index.Release, d *index.Denial) bool {
	if d.Pod == nil || d.Subresource != "" || d.Admission {
		return false
	}
	text := kube.CommandText(d.Pod.PodSpec())
	if strings.Contains(text, "--wait=false") {
		return false
	}
	if !rel.Environment.Audit {
		return strings.Contains(text, "delete") && runsOnce(d.Pod)
	}
	return strings.HasPrefix(d.By.Agent, "kubectl") && slices.ContainsFunc(d.Pod.Requests, func(r *record.Request) bool {
		return r.Verb == "delete" && r.Resource == d.Resource && r.Group == d.Group
	})
}

func runsOnce(pod *index.Object) bool {
	return kube.IsJobOrPod(pod.TopOwner().Ref) || pod.TopOwner().Is(kube.CronJob)
}
