package gaps

import (
	"net/http"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// uncalledWebhooks returns a gap for each webhook or APIService for which a stand-in answered. That of a required release is
// listed only if it may have caused a finding.
func uncalledWebhooks(rel *index.Release) []*Gap {
	if rel.Environment.Capabilities.ServiceNetwork {
		return nil
	}
	var all []*Gap
	isUncalled := func(service record.Ref) bool { return !reachesRealPod(rel, service) }
	for _, o := range rel.Objects.All {
		isRelevant := rel.Owns(o) || o.Party == record.PartyRequired
		if !isRelevant || !slices.ContainsFunc(kube.BackendServices(o.Ref, o.State), isUncalled) {
			continue
		}
		gap := newGap(catalog.WebhookNotCalled, o.Ref,
			"%s names a backend that was never called: the embedded cluster has no Service network.", o)
		if rel.Environment.Capabilities.CallsRealPods {
			gap.Message += " It calls only pods that really run."
		}
		gap.hidden = !rel.Owns(o)
		if o.Is(kube.MutatingWebhooks) {
			gap.mayCause = newUncalledMutations(rel, o).mayCause
		}
		all = append(all, gap)
	}
	return all
}

// reachesRealPod reports whether the API server's calls to a Service went to a pod that really ran.
func reachesRealPod(rel *index.Release, ref record.Ref) bool {
	service := rel.Objects.Latest(ref)
	if service == nil || !rel.Environment.Capabilities.CallsRealPods {
		return false
	}
	selector := kube.Decode[corev1.Service](service.State).Spec.Selector
	return len(selector) > 0 && slices.ContainsFunc(rel.Objects.OfKind(kube.Pod), func(pod *index.Object) bool {
		return pod.Namespace == ref.Namespace && labels.SelectorFromSet(selector).Matches(labels.Set(pod.Meta.Labels)) && reallyRan(pod)
	})
}

// uncalledMutations are the webhooks of one mutating configuration that changed nothing, since they were not called.
type uncalledMutations struct {
	rel           *index.Release
	configuration *index.Object
	webhooks      []admissionv1.MutatingWebhook
}

func newUncalledMutations(rel *index.Release, configuration *index.Object) uncalledMutations {
	webhooks := kube.Decode[admissionv1.MutatingWebhookConfiguration](configuration.State).Webhooks
	webhooks = slices.DeleteFunc(webhooks, func(webhook admissionv1.MutatingWebhook) bool {
		service := webhook.ClientConfig.Service
		return service != nil && reachesRealPod(rel, kube.RefTo(kube.Service, service.Namespace, service.Name))
	})
	return uncalledMutations{rel: rel, configuration: configuration, webhooks: webhooks}
}

// mayCause reports whether a fault may be only that an object lacks what a webhook would have added to it.
func (m uncalledMutations) mayCause(draft *finding.Draft) bool {
	const chartsOwn = catalog.DeniedRequest | catalog.MissingServiceAccount | catalog.MissingDependency
	switch {
	case draft.ProvenByManifests || draft.HasRole(chartsOwn) || draft.IsStuckOnFinalizer():
		return false
	case draft.Survivor != nil:
		return m.mayHaveLeft(draft)
	case draft.RequestRefused: // It may have filled in a required field.
		return slices.ContainsFunc(m.rel.Requests, func(r record.Request) bool { return m.mayHaveRefused(&r, draft.Object) })
	case draft.NotReady || draft.Hook != nil && !draft.ScriptMistake && len(draft.Hook.Crashes()) > 0:
		// It may have added a variable, a volume or a container to a pod whose program then failed.
		return slices.ContainsFunc(m.rel.Objects.OfKind(kube.Pod), func(pod *index.Object) bool {
			return pod.AuthoredRef() == draft.Object && reallyRan(pod) && m.matchesObject(pod)
		})
	}
	return false
}

// mayHaveLeft reports whether something that a controller made or changed may have stayed for want of an owner on it, or of a
// finalizer on a custom resource, without which a controller never runs its teardown.
func (m uncalledMutations) mayHaveLeft(draft *finding.Draft) bool {
	if draft.Survivor.Manifest != nil {
		return false
	}
	controllers := runningControllers(m.rel)
	madeIt := func(pod *index.Object) bool { return wasCreatedBy(draft.Survivor, pod.TopOwner()) }
	if slices.ContainsFunc(controllers, madeIt) && m.matchesObject(draft.Survivor) {
		return true
	}
	couldCleanUp := func(pod *index.Object) bool { return couldHaveCleanedUp(m.rel, pod.ServiceAccount(), draft) }
	lacksFinalizer := func(o *index.Object) bool { return kube.IsCustomGroup(o.Group) && !o.IsFixture() && m.matchesObject(o) }
	return slices.ContainsFunc(m.rel.Objects.All, lacksFinalizer) && slices.ContainsFunc(controllers, couldCleanUp)
}

func (m uncalledMutations) mayHaveRefused(r *record.Request, object record.Ref) bool {
	isInvalid := r.Code == http.StatusUnprocessableEntity && m.rel.Kinds.Target(r) == object
	return isInvalid && r.At.After(m.configuration.Created.At) && m.matches(object, nil)
}

// matchesObject reports whether a webhook would have been called when an object was created.
func (m uncalledMutations) matchesObject(o *index.Object) bool {
	return o.Created.At.After(m.configuration.Created.At) && m.matches(o.Ref, o.Meta.Labels)
}

func (m uncalledMutations) matches(ref record.Ref, objectLabels map[string]string) bool {
	namespace := m.rel.Objects.Latest(kube.RefTo(kube.Namespace, "", ref.Namespace))
	resource := m.rel.Kinds.Resource(ref)
	covers := func(rule admissionv1.RuleWithOperations) bool {
		isResource := func(name string) bool { return name == resource || name == "*" || name == "*/*" }
		return hasOrWildcard(rule.Operations, admissionv1.Create) && hasOrWildcard(rule.APIGroups, ref.Group) &&
			slices.ContainsFunc(rule.Resources, isResource)
	}
	return slices.ContainsFunc(m.webhooks, func(webhook admissionv1.MutatingWebhook) bool {
		inNamespace := namespace == nil || selects(webhook.NamespaceSelector, namespace.Meta.Labels)
		return inNamespace && selects(webhook.ObjectSelector, objectLabels) && slices.ContainsFunc(webhook.Rules, covers)
	})
}

func hasOrWildcard[T ~string](list []T, wanted T) bool {
	return slices.Contains(list, wanted) || slices.Contains(list, "*")
}

// selects reports whether a webhook's selector, which may be absent, matches labels.
func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err == nil && parsed.Matches(labels.Set(set))
}
