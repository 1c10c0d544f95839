package assert

import (
	"encoding/json"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/lifecycle/lifecycle/pkg/record"
)

var deadWebhookCheck = definition{
	name:    deadWebhook,
	summary: "A webhook, APIService or CRD conversion stayed, and the Service behind it is gone.",
	doc: `The API server goes on calling a Service that the uninstall removed. A webhook that fails closed then refuses every request that it matches, in the whole cluster. A dead APIService breaks discovery, and no namespace can finish deleting. A dead conversion makes a CRD's other versions unreadable. Usually an operator registered it at run time, so Helm never knew of it.

Not a fault: those that were there before the install.

To fix it, render the configuration as an ordinary object of the chart, or delete it in a delete hook.`,
	run: eachSurvivor(deadWebhook, func(v *view, s *survivor, f *fault) {
		service := v.deadBackends(s.object)[0]
		f.Message = "It still calls " + service.String() + ", which is gone. " + breakage(s.object, service)
		if o := v.latest(service); o != nil {
			v.prove(f, o.end(), "%s deleted %s", v.who(o.Deleted.By), service)
		} else {
			f.state("%s", v.lifetime(service))
		}
		t := v.template(s.manifest)
		switch {
		case kindOf(s.Ref) == crdKind:
			f.remedy(edit{}, "In a pre-delete hook, set the CRD's spec.conversion.strategy to None, or remove the CRD with the release.")
		case isHook(s.object):
			f.remedy(t.unhook(), "Make it an ordinary object, which Helm deletes.")
		case s.manifest != nil && t.annotation(keepAnnotation) >= 0:
			f.remedy(t.replace(t.annotation(keepAnnotation), t.annotation(keepAnnotation)), "Drop its %s annotation.", keepAnnotation)
		case !v.suspectCleaners(f, s.object):
			f.remedy(edit{}, "%s, or render it as an ordinary object of the chart.", v.deleteAdvice(s.Ref, "post-delete"))
		}
	}),
}

// backends returns the Services that the API server calls on an object's behalf.
func backends(ref record.Ref, raw json.RawMessage) []record.Ref {
	var services []*admissionv1.ServiceReference
	switch kindOf(ref) {
	case validatingKind, mutatingKind:
		for _, webhook := range decode[admissionv1.ValidatingWebhookConfiguration](raw).Webhooks {
			services = append(services, webhook.ClientConfig.Service)
		}
	case apiServiceKind, crdKind:
		spec := decode[struct {
			Spec struct {
				Service    *admissionv1.ServiceReference
				Conversion struct {
					Webhook struct {
						ClientConfig struct{ Service *admissionv1.ServiceReference }
					}
				}
			}
		}](raw).Spec
		services = append(services, spec.Service, spec.Conversion.Webhook.ClientConfig.Service)
	}
	var refs []record.Ref
	for _, service := range services {
		if service != nil {
			refs = appendNew(refs, refTo(serviceKind, service.Namespace, service.Name))
		}
	}
	return refs
}

func (v *view) deadBackends(o *object) []record.Ref {
	return slices.DeleteFunc(backends(o.Ref, o.State), func(service record.Ref) bool {
		if last := v.latest(service); last != nil {
			return last.Survived()
		}
		return service.Namespace != v.Release.Namespace // elsewhere it may be there unrecorded
	})
}

// breakage says what no longer works without the Service.
func breakage(o *object, service record.Ref) string {
	switch kindOf(o.Ref) {
	case apiServiceKind:
		return "Discovery now fails for its group, and no namespace can finish deleting."
	case crdKind:
		return "Its objects can no longer be read or written in any version but the stored one."
	}
	var operations, resources []string
	for _, webhook := range decode[admissionv1.ValidatingWebhookConfiguration](o.State).Webhooks {
		backend := webhook.ClientConfig.Service
		if backend == nil || backend.Name != service.Name || webhook.FailurePolicy != nil && *webhook.FailurePolicy == admissionv1.Ignore {
			continue
		}
		for _, rule := range webhook.Rules {
			resources = appendNew(resources, rule.Resources...)
			for _, operation := range rule.Operations {
				operations = appendNew(operations, strings.ReplaceAll(strings.ToLower(string(operation)), "*", "write"))
			}
		}
	}
	if len(resources) == 0 {
		return "Each request that it matches now tries it in vain."
	}
	return "Every " + list(operations, "or") + " of " + some(resources) + " that it matches is now refused."
}
