package assert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

var rbacDeniedCheck = definition{
	name:    rbacDenied,
	summary: "A pod of the release was refused something that it asked of the API server.",
	doc: `The audit log has a 403 for a ServiceAccount that the release's pods use, from RBAC or from owner-reference admission. Exit codes hide this: kubectl without "watch" logs an error, polls instead and exits 0.

Owner-reference admission is on, as on OpenShift. It lets a pod set blockOwnerDeletion only if the pod may update the owner's "finalizers" subresource. Its error names the child, but the right is needed on the owner.

Not a fault: kubectl's look at its Namespace after a NotFound, "kubectl auth can-i", and a denial that clears once a new binding has spread. Denials after the pod's workload was deleted are a note. Without an audit log, denials are read from the pods' logs.

To fix it, add the printed rule, which is the smallest that will do. If a role already has the rule, the finding says what is wrong with its binding.`,
	run: func(v *view) []*fault {
		var found []*fault
		for _, object := range v.denials().order {
			found = append(found, v.deniedFault(object, v.denials().of[object]))
		}
		return found
	},
}

func (v *view) deniedFault(object record.Ref, denials []*denial) *fault {
	f := v.newFault(object, "")
	if standing := slices.DeleteFunc(slices.Clone(denials), func(d *denial) bool { return d.late }); len(standing) > 0 {
		denials = standing
	}
	first := denials[0]
	f.Where = first.where
	if first.pod != nil {
		f.Where.UID = first.pod.UID
	}
	const most = 5
	for _, d := range denials[:min(most, len(denials))] {
		v.prove(f, d.At, "403 %s as %s%s", requestText(d.Request), d.account.Name, times(d.repeats))
		if d.Admission && len(f.Evidence) == 1 {
			f.state("admission said: %s", brief(d.Message))
		}
	}
	if len(denials) > most {
		f.state("and %d more kinds of request", len(denials)-most)
	}
	if first.late {
		f.Severity, f.aftermath = Note, true
		f.Message = "It was refused only while it was shutting down, when its rights had been removed."
		f.remedy(edit{}, "Nothing, unless it must clean up as it stops. Do that in a pre-delete hook, while its rights exist.")
		return f
	}
	f.Message = v.deniedMessage(denials)
	v.fixRights(f, denials)
	return f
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

func (v *view) deniedMessage(denials []*denial) string {
	var missing []right
	var consequences []string
	for _, d := range denials {
		missing = append(missing, d.missing...)
		switch {
		case strings.Contains(d.Message, blockRefusal):
			consequences = appendNew(consequences, "set blockOwnerDeletion on the "+d.Resource+" that it writes")
		case strings.Contains(d.Message, adoptRefusal):
			consequences = appendNew(consequences, "change their owners")
		case strings.Contains(d.Message, escalateRefusal):
			consequences = appendNew(consequences, "grant that to others")
		case len(denials) == 1 && d.Verb == "watch" && v.deletesWithKubectl(d):
			consequences = append(consequences, "wait for them")
		}
	}
	var phrases []string
	for _, rule := range groupRights(missing) {
		phrases = append(phrases, list(rule.verbs, "or")+" "+rule.qualified()+v.scopeText(rule.right, denials[0].account))
	}
	if len(phrases) == 0 {
		phrases = []string{"update the finalizers of an owner"}
	}
	if len(phrases) > 4 {
		phrases = append(phrases[:3], fmt.Sprintf("use %d more resources", len(phrases)-3))
	}
	message := "It may not " + strings.Join(phrases, ", nor ")
	if len(consequences) > 0 {
		message += ", so it cannot " + list(consequences, "or")
	}
	message += "."
	first := denials[0]
	if slices.ContainsFunc(denials, func(d *denial) bool { return strings.Contains(d.Message, blockRefusal) }) {
		message += " The error names the child, but the right is needed on the owner. OpenShift enforces this."
	}
	switch {
	case first.pod == nil:
	case succeeded(first.pod):
		message += " It still exited 0."
	case len(v.crashes(first.pod)) > 0 && !runsPods(first.pod.top().Ref):
		message += " It crashes, and is restarted."
	}
	return message
}

// scopeText says where a right is needed, unless that is the obvious place.
func (v *view) scopeText(r right, account record.Ref) string {
	resource, _, _ := strings.Cut(r.resource, "/")
	kind, known := v.kinds[groupResource(r.group, resource)]
	switch {
	case r.namespace == "" && (kind.Namespaced || !known):
		return " at cluster scope"
	case r.namespace != "" && r.namespace != account.Namespace:
		return " in namespace " + r.namespace
	}
	return ""
}

// deletesWithKubectl reports whether a denial is part of a "kubectl delete" that waits.
func (v *view) deletesWithKubectl(d *denial) bool {
	if d.pod == nil || d.Subresource != "" || d.Admission {
		return false
	}
	text := script(podSpec(d.pod.Ref, d.pod.State))
	if strings.Contains(text, "--wait=false") {
		return false
	}
	if !v.Environment.Audit {
		return strings.Contains(text, "delete") && runsPods(d.pod.top().Ref)
	}
	return strings.HasPrefix(d.By.Agent, "kubectl") && slices.ContainsFunc(v.requests[d.pod.UID], func(r *record.Request) bool {
		return r.Verb == "delete" && r.Resource == d.Resource && r.Group == d.Group
	})
}
