package judge

import (
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const deadWebhook = "dead-webhook"

var _ = define(definition{
	name:    deadWebhook,
	summary: "A webhook, APIService or CRD conversion stayed, and the Service behind it is gone.",
	doc: `The API server goes on calling a Service that the uninstall removed. A webhook that fails closed then refuses every request that it matches, in the whole cluster. A dead APIService breaks discovery, and no namespace can finish deleting. A dead conversion makes a CRD's other versions unreadable. Usually an operator registered it at run time, so Helm never knew of it.

Not a fault: those that were there before the install.

To fix it, render the configuration as an ordinary object of the chart, or delete it in a delete hook.`,
	run: eachSurvivor(index.CallsDeletedService, func(rel *index.Release, s *index.Survivor, f *fault) {
		service := rel.DeadBackends(s.Object)[0]
		f.is("service-gone", "It still calls %s, which is gone. %s", service, breakage(s.Object, service))
		if o := rel.Objects.Latest(service); o != nil {
			f.prove(o.End(), "%s deleted %s", who(rel, o.Deleted.By), service)
		} else {
			f.state("%s", lifetime(rel, service))
		}
		t := template(rel, s.Manifest)
		switch {
		case s.Is(kube.CRD):
			f.remedy(edit.Change{}, "In a pre-delete hook, set the CRD's spec.conversion.strategy to None, or remove the CRD with the release.")
		case s.IsHook():
			f.remedy(cleanupHook(rel, s.Object), "%s. %s", hookAdvice(rel, s.Ref, cleanupEvent(s.Object)), unhookMigration)
		case s.Manifest != nil && t.Annotation(kube.KeepAnnotation) >= 0:
			f.remedy(t.DropAnnotation(kube.KeepAnnotation), "Drop its %s annotation.", kube.KeepAnnotation)
		case !suspectCleaners(rel, f, s.Object):
			f.remedy(cleanupHook(rel, s.Object), "%s, or render it as an ordinary object of the chart.", deleteAdvice(rel, s.Ref))
		}
	}),
})

// breakage says what no longer works without the Service.
func breakage(o *index.Object, service record.Ref) string {
	switch kube.KindOf(o.Ref) {
	case kube.APIService:
		return "Discovery now fails for its group, and no namespace can finish deleting."
	case kube.CRD:
		return "Its objects can no longer be read or written in any version but the stored one."
	}
	var operations, resources []string
	for _, webhook := range kube.Decode[admissionv1.ValidatingWebhookConfiguration](o.State).Webhooks {
		backend := webhook.ClientConfig.Service
		if backend == nil || backend.Name != service.Name || webhook.FailurePolicy != nil && *webhook.FailurePolicy == admissionv1.Ignore {
			continue
		}
		for _, rule := range webhook.Rules {
			resources = ordered.Add(resources, rule.Resources...)
			for _, operation := range rule.Operations {
				operations = ordered.Add(operations, strings.ReplaceAll(strings.ToLower(string(operation)), "*", "write"))
			}
		}
	}
	if len(resources) == 0 {
		return "Each request that it matches now tries it in vain."
	}
	return "Every " + prose.List(operations, "or") + " of " + prose.ShortList(resources) + " that it matches is now refused."
}
