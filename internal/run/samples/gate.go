package samples

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/script"
)

// closeGate has the API server refuse all writes of some pods except the allowed ones, until open is called. A pod cannot be
// killed fast enough to come between two of its writes. Behind the gate it has no more effect than if it had been.
func closeGate(ctx context.Context, l script.Lifecycle, pods []*observe.Object, allowed []write) (open func(), err error) {
	s := l.Session()
	metadata := metav1.ObjectMeta{Name: "lifecycle-gate-" + pods[0].UID}
	policies := s.Typed.AdmissionregistrationV1().ValidatingAdmissionPolicies()
	bindings := s.Typed.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings()
	open = func() {
		s.Log.Debugf("opening the gate: %v, %v", bindings.Delete(ctx, metadata.Name, metav1.DeleteOptions{}),
			policies.Delete(ctx, metadata.Name, metav1.DeleteOptions{}))
	}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metadata, Spec: gatePolicy(metadata.Name, pods, allowed)}
	if _, err := policies.Create(ctx, policy, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metadata,
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName:        metadata.Name,
			ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	}
	if _, err = bindings.Create(ctx, binding, metav1.CreateOptions{}); err == nil {
		// A new policy takes a moment to apply. It also refuses a ConfigMap of its own name, which shows when it does.
		err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, noticeTime, true, func(ctx context.Context) (bool, error) {
			dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
			_, err := s.Typed.CoreV1().ConfigMaps(pods[0].Namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: metadata}, dryRun)
			return apierrors.IsInvalid(err), nil
		})
	}
	if err != nil {
		open()
		return nil, err
	}
	return open, nil
}

func gatePolicy(name string, pods []*observe.Object, allowed []write) admissionv1.ValidatingAdmissionPolicySpec {
	isCanary := fmt.Sprintf("has(request.name) && request.name == %q && request.resource.resource == 'configmaps'", name)
	var uids []string
	for _, pod := range pods {
		uids = append(uids, strconv.Quote(pod.UID))
	}
	isByPods := fmt.Sprintf("has(%[1]s) && %[2]q in %[1]s && %[1]s[%[2]q][0] in [%[3]s]",
		"request.userInfo.extra", serviceaccount.PodUIDKey, strings.Join(uids, ", "))
	permitted := []string{"request.resource.resource in ['events', 'leases'] || request.resource.resource.endsWith('reviews')"}
	for _, w := range allowed {
		permitted = append(permitted, w.asCEL())
	}
	everything := admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update, admissionv1.Delete},
		Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*/*"}},
	}}
	return admissionv1.ValidatingAdmissionPolicySpec{
		FailurePolicy:    new(admissionv1.Ignore),
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{everything}},
		MatchConditions:  []admissionv1.MatchCondition{{Name: "gated", Expression: isCanary + " || " + isByPods}},
		Validations: []admissionv1.Validation{{
			Expression: fmt.Sprintf("!(%s) && (%s)", isCanary, strings.Join(permitted, " || ")),
			Message:    "the test is about to kill this pod",
		}},
	}
}

// asCEL returns the condition under which an admission request is that write.
func (w write) asCEL() string {
	terms := []string{
		fmt.Sprintf("(request.operation == 'DELETE') == %t", w.deletes),
		fmt.Sprintf("request.resource.group == %q", w.group),
		fmt.Sprintf("request.resource.resource == %q", w.resource),
		fmt.Sprintf("(has(request.subResource) ? request.subResource : '') == %q", w.subresource),
	}
	if w.name != "" {
		terms = append(terms, fmt.Sprintf("has(request.name) && request.name == %q", w.name))
	}
	return strings.Join(terms, " && ")
}
