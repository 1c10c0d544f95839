package provoke

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/lifecycle/lifecycle/internal/cluster/pool"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/session"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// StandInClasses creates the StorageClasses, PriorityClasses and the like that a release names and the cluster lacks.
var StandInClasses = Provocation{
	Name:        "stand-in classes",
	Needs:       guard.DisposableCluster,
	AfterRender: createClasses,
}

// NodeLabels gives the nodes the labels that a release's pods ask for and that they lack, until the lifecycle ends.
var NodeLabels = Provocation{
	Name:        "node labels",
	Needs:       guard.DisposableCluster,
	AfterRender: labelNodes,
}

func createClasses(ctx context.Context, l Lifecycle, r *release.Release) error {
	for _, ref := range standin.Classes(r.Rendered()) {
		if err := createClass(ctx, l, ref); err != nil {
			return err
		}
	}
	return nil
}

func createClass(ctx context.Context, l Lifecycle, ref record.Ref) error {
	s := l.Session()
	resource := s.Observer.Resource(kube.KindOf(ref))
	if resource == nil {
		return nil
	}
	client := s.Dynamic.Resource(resource.GVR())
	classes, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(classes.Items, func(u unstructured.Unstructured) bool { return u.GetName() == ref.Name }) {
		return nil
	}
	if err := l.Reserve(ctx, pool.WholeCluster); err != nil {
		return err
	}
	_, err = client.Create(ctx, standin.Class(ref, classes.Items), metav1.CreateOptions{})
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		return nil // no cluster can have a class of that name
	}
	if err != nil {
		return fmt.Errorf("creating a stand-in for %s: %w", ref, err)
	}
	message := ref.String() + " is not in the test cluster, so it got a stand-in."
	s.Log.AddGap(record.Gap{Kind: record.GapClusterPart, Object: ref, Message: message})
	return nil
}

func labelNodes(ctx context.Context, l Lifecycle, r *release.Release) error {
	for _, doc := range r.Rendered().Docs {
		pod := kube.PodTemplate(doc.Unstructured)
		// The install does not wait for a DaemonSet that has no node, nor for a test.
		if pod == nil || kube.ObjectKind(doc.Unstructured) == kube.DaemonSet || doc.Hook.On("test") {
			continue
		}
		if len(standin.NodeLabels(&pod.Spec)) == 0 {
			continue
		}
		nodes, err := l.Session().Typed.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, node := range nodes.Items {
			if err := labelNodeFor(ctx, l, &node, &pod.Spec); err != nil {
				return err
			}
		}
	}
	return nil
}

// labelNodeFor gives a node the labels that a pod needs and the node lacks.
func labelNodeFor(ctx context.Context, l Lifecycle, node *corev1.Node, pod *corev1.PodSpec) error {
	s := l.Session()
	// An error means an invalid affinity, which the API server will refuse.
	fits, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *pod}).Match(node)
	for key, value := range standin.NodeLabels(pod) {
		_, has := node.Labels[key]
		if has || fits && value != nil {
			continue
		}
		if err := l.Reserve(ctx, pool.WholeCluster); err != nil {
			return err
		}
		// A key without a value is a topology key. Each node gets a value of its own, so that pods can spread.
		err := setNodeLabel(ctx, s, node.Name, key, cmp.Or(value, &node.Name))
		if apierrors.IsInvalid(err) {
			continue
		}
		if err != nil {
			return err
		}
		s.AtEnd(func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), session.TimeAfterSignal)
			defer cancel()
			s.Log.Debugf("taking %s off %s: %v", key, node.Name, setNodeLabel(ctx, s, node.Name, key, nil))
		})
		s.Log.Unchecked(record.GapClusterPart, "No node of the test cluster has the label %s, so they were given it.", key)
	}
	return nil
}

// setNodeLabel sets a label or, with a nil value, removes it.
func setNodeLabel(ctx context.Context, s *session.Session, node, key string, value *string) error {
	patch, err := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"labels": {key: value}}})
	if err != nil {
		return err
	}
	_, err = s.Typed.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
