package run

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

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// standInParts gives the cluster the classes and the node labels that a release's objects name and it lacks.
func (l *lifecycle) standInParts(ctx context.Context, set *manifest.Set) error {
	if !l.cluster.disposable() {
		return nil
	}
	for _, ref := range standin.Classes(set) {
		resource := l.cluster.observer.Resource(kube.KindOf(ref))
		if resource == nil {
			continue
		}
		client := l.session.dynamic.Resource(resource.GVR())
		there, err := client.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		if slices.ContainsFunc(there.Items, func(u unstructured.Unstructured) bool { return u.GetName() == ref.Name }) {
			continue
		} else if !l.alone {
			return errNotAlone
		}
		if _, err := client.Create(ctx, standin.Class(ref, there.Items), metav1.CreateOptions{}); err == nil {
			l.log.addGap(record.Gap{Kind: record.GapClusterPart, Object: ref, Message: ref.String() + " is not in the test cluster, so it got a stand-in."})
		} else if !apierrors.IsInvalid(err) && !apierrors.IsForbidden(err) { // no cluster can have one of that name
			return fmt.Errorf("creating a stand-in for %s: %w", ref, err)
		}
	}
	return l.labelNodes(ctx, set)
}

func (l *lifecycle) labelNodes(ctx context.Context, set *manifest.Set) error {
	for _, doc := range set.Docs {
		pod := kube.PodTemplate(doc.Unstructured)
		// A DaemonSet without a node holds nothing up.
		if pod == nil || kube.ObjectKind(doc.Unstructured) == kube.DaemonSet || doc.Hook.On("test") || len(standin.NodeLabels(&pod.Spec)) == 0 {
			continue
		}
		nodes, err := l.session.typed.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, node := range nodes.Items {
			fits, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: pod.Spec}).Match(&node) // the API server refuses a bad one
			for key, value := range standin.NodeLabels(&pod.Spec) {
				if _, has := node.Labels[key]; has || fits && value != nil {
					continue
				} else if !l.alone {
					return errNotAlone
				}
				// Each node is a zone of its own, so that pods can spread.
				if err := l.labelNode(ctx, node.Name, key, cmp.Or(value, &node.Name)); apierrors.IsInvalid(err) {
					continue
				} else if err != nil {
					return err
				}
				l.atEnd(func() {
					ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), hurriedCleanUp)
					defer cancel()
					l.log.debugf("taking %s off %s: %v", key, node.Name, l.labelNode(ctx, node.Name, key, nil))
				})
				l.log.unchecked(record.GapClusterPart, "No node of the test cluster has the label %s, so they were given it.", key)
			}
		}
	}
	return nil
}

// labelNode sets a label or, with no value, removes it.
func (l *lifecycle) labelNode(ctx context.Context, node, key string, value *string) error {
	patch, err := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"labels": {key: value}}})
	if err == nil {
		_, err = l.session.typed.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}
