package guard

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Intercept refuses an installer's request if it would harm an object that the lifecycle did not create. It catches what
// CheckInstall cannot foresee: an object that someone creates meanwhile, or a name that a post-renderer changes. A refusal
// is not the chart's fault, so it makes the result inconclusive.
func (g *Guard) Intercept(ctx context.Context, call proxy.Call) error {
	if !IsUserOwned(g.Cluster) || !call.IsWrite() {
		return nil
	}
	err := g.checkWrite(ctx, call)
	if err != nil && ctx.Err() == nil {
		message := "a request of the installer was refused: " + err.Error()
		g.RecordGap(record.Gap{Kind: record.GapCluster, Blocking: true, Message: message})
	}
	return err
}

func (g *Guard) checkWrite(ctx context.Context, call proxy.Call) error {
	if call.Object != nil && call.Subresource == "" {
		object := call.Object.DeepCopy()
		object.SetNamespace(call.Namespace)
		if err := g.checkAdoptions(ctx, object, listCache{}); err != nil {
			return err
		}
	}
	if call.Verb == "create" {
		return nil // the API server refuses a name that is taken
	}
	resource := schema.GroupVersionResource{Group: call.APIGroup, Version: call.APIVersion, Resource: call.Resource}
	namespace := call.Namespace
	if call.APIGroup == "" && call.Resource == "namespaces" {
		namespace = "" // the call gives a Namespace's own name as its namespace
	}
	target, err := g.getOwnObject(ctx, resource, namespace, call.Name)
	if err != nil || target == nil || call.Verb != "delete" {
		return err
	}
	reason, err := g.ReasonToSpare(ctx, target)
	if reason != "" {
		return fmt.Errorf("%s must stay, since %s", kube.RefOf(target), reason)
	}
	return err
}
