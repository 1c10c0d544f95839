package leftovers

import (
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "dead-webhook",
	Summary: "A webhook, APIService or CRD conversion stayed, and the Service behind it is gone.",
	Doc: `
The API server goes on calling a Service that the uninstall removed. A webhook that fails closed then refuses every request
that it matches, in the whole cluster. A dead APIService breaks discovery, and no namespace can finish deleting. A dead
conversion webhook makes a CRD's other versions unreadable. Usually an operator registered it at run time, so Helm never
knew of it.

Not a fault: those that were there before the install. A CRD that the chart keeps on purpose is a warning.

To fix it, render the configuration as an ordinary object of the chart, or delete it in a delete hook.`,
	Run: eachSurvivor(index.CallsDeletedService, explainDeadWebhook),
})

func explainDeadWebhook(rel *index.Release, survivor *index.Survivor, draft *finding.Draft) {
	o := survivor.Object
	service := rel.DeadBackends(o)[0]
	draft.Describe("service-gone", "It still calls %s, which is gone. %s", service, whatBreaks(o, service))
	if deleted := rel.Objects.Latest(service); deleted != nil {
		draft.AddOtherDeletion(deleted)
	} else {
		draft.AddLifetime(service)
	}
	_, hasResourcePolicy := o.Meta.Annotations[kube.KeepAnnotation]
	switch {
	case o.Is(kube.CRD):
		if o.Kept() || o.Manifest != nil && o.Manifest.FromCRDs {
			draft.Severity = finding.Warning // the chart keeps it on purpose, to spare its users' objects
		}
		draft.Advise("In a pre-delete hook, set the CRD's spec.conversion.strategy to None, or remove the CRD with the release.")
	case o.IsHook():
		draft.Advise("%s. Or render it as an ordinary object. %s",
			analysis.DeleteAtEventAdvice(rel, o, remedy.CleanupEvent(o)), analysis.AdoptionMigration)
		draft.Propose(cleanupHook(rel, o))
	case o.Manifest != nil && hasResourcePolicy:
		draft.Advise("Drop its %s annotation.", kube.KeepAnnotation).Propose(remedy.RemoveAnnotation(o.Manifest, kube.KeepAnnotation))
	case !blameDeleteHook(rel, draft, o):
		draft.Advise("%s, or render it as an ordinary object of the chart.", analysis.DeleteInHookAdvice(rel, o))
		draft.Propose(cleanupHook(rel, o))
	}
}

// whatBreaks says what no longer works without the Service that an object names.
func whatBreaks(o *index.Object, service record.Ref) string {
	switch kube.KindOf(o.Ref) {
	case kube.APIService:
		return "Discovery now fails for its group, and no namespace can finish deleting."
	case kube.CRD:
		return "Its objects can no longer be read or written in any version but the stored one."
	}
	var operations, resources []string
	for _, rule := range rulesThatFailClosed(o, service) {
		resources = ordered.Add(resources, rule.Resources...)
		for _, operation := range rule.Operations {
			operations = ordered.Add(operations, strings.ReplaceAll(strings.ToLower(string(operation)), "*", "write"))
		}
	}
	if len(resources) == 0 {
		return "Each request that it matches now tries it in vain."
	}
	return "Every " + prose.List(operations, "or") + " of " + prose.ShortList(resources) + " that it matches is now refused."
}

// rulesThatFailClosed returns the rules of the webhooks that call a Service and refuse a request when the Service does not
// answer. It decodes a mutating configuration as a validating one, since the fields that it reads are the same in both.
func rulesThatFailClosed(configuration *index.Object, service record.Ref) []admissionv1.RuleWithOperations {
	var rules []admissionv1.RuleWithOperations
	for _, webhook := range kube.Decode[admissionv1.ValidatingWebhookConfiguration](configuration.State).Webhooks {
		callsService := webhook.ClientConfig.Service != nil && webhook.ClientConfig.Service.Name == service.Name
		failsOpen := webhook.FailurePolicy != nil && *webhook.FailurePolicy == admissionv1.Ignore
		if callsService && !failsOpen {
			rules = append(rules, webhook.Rules...)
		}
	}
	return rules
}
