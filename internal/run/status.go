package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
)

// hasCondition reports whether an object has a condition, such as "Ready" or "Ready=False".
func hasCondition(u *unstructured.Unstructured, wanted string) bool {
	name, status, _ := strings.Cut(wanted, "=")
	type condition struct{ Type, Status string }
	body, _ := json.Marshal(u.Object["status"]) // it is JSON
	return slices.ContainsFunc(kube.Decode[struct{ Conditions []condition }](body).Conditions, func(c condition) bool {
		return strings.EqualFold(c.Type, name) && strings.EqualFold(c.Status, cmp.Or(status, "True"))
	})
}

// lacking returns what a step waits for and an object does not have, or "".
func lacking(u *unstructured.Unstructured, step scenario.Step) string {
	if step.Condition != "" && !hasCondition(u, step.Condition) {
		return "the condition " + step.Condition
	}
	if step.Field == "" {
		return ""
	}
	var has strings.Builder
	path, wanted, err := scenariofile.ParseField(step.Field)
	if err != nil || path.Execute(&has, u.Object) != nil || has.Len() == 0 || cmp.Or(wanted, has.String()) != has.String() {
		return step.Field
	}
	return ""
}

// setStatus merges into an object's status, whether or not that is a subresource.
func setStatus[T any](ctx context.Context, client dynamic.ResourceInterface, name string, status T) error {
	patch, err := json.Marshal(map[string]T{"status": status})
	if err != nil {
		return err
	}
	if _, err = client.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}, "status"); apierrors.IsNotFound(err) {
		_, err = client.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

// setStatuses gives objects that were just created the status that they are written with.
func (l *lifecycle) setStatuses(ctx context.Context, set *manifest.Set) (err error) {
	for _, doc := range set.Docs {
		resource := l.cluster.observer.Resource(kube.ObjectKind(doc.Unstructured))
		if status, has := doc.Object["status"]; has && resource != nil {
			namespace := ""
			if resource.Namespaced {
				namespace = cmp.Or(doc.GetNamespace(), l.namespace)
			}
			err = errors.Join(err, setStatus(ctx, l.session.dynamic.Resource(resource.GVR()).Namespace(namespace), doc.GetName(), status))
		}
	}
	return err
}
