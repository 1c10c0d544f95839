package node

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/images"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// MayHaveImage reports whether an image is at hand or may be pulled.
func (n *Nodes) MayHaveImage(image string) bool {
	present, _ := n.Images.Present(image) // An image with an invalid name is not at hand.
	return present != nil || !n.PullNever || n.Images.Cached(image) != nil
}

// isRunnableController reports whether the pod may write to the cluster, and the image of one of its containers can be had.
// To find out, it pulls that image. A script around kubectl can do without its image, since the built-in one has kubectl.
func (p *pod) isRunnableController() bool {
	mayHaveImage := func(c *container) bool { return p.nodes.MayHaveImage(c.Image) }
	isScript := slices.ContainsFunc(p.Spec.Containers, kube.UsesKubectl)
	if !isScript && !slices.ContainsFunc(p.mainContainers, mayHaveImage) {
		return false
	}
	var mayWrite bool
	p.retryRequest(func() (err error) {
		mayWrite, err = p.nodes.mayWrite(p.untilStop, kube.ServiceAccountOf(p.Namespace, &p.Spec))
		if p.untilStop.Err() != nil {
			return nil
		}
		return err
	})
	hasImage := func(c *container) bool { return c.imageIfAvailable(p.untilStop) != nil }
	return mayWrite && (isScript || slices.ContainsFunc(p.mainContainers, hasImage))
}

// mayWrite reports whether a ServiceAccount may make a lasting change to the cluster. It reads from the API server and not
// from a cache, since a binding is often created only a moment before the pod.
func (n *Nodes) mayWrite(ctx context.Context, serviceAccount record.Ref) (bool, error) {
	api := n.client.RbacV1()
	// The bindings that Kubernetes itself makes let no chart's pod write.
	options := metav1.ListOptions{LabelSelector: "!kubernetes.io/bootstrapping"}
	namespaced, namespacedErr := api.RoleBindings(metav1.NamespaceAll).List(ctx, options)
	clusterWide, clusterWideErr := api.ClusterRoleBindings().List(ctx, options)
	if err := errors.Join(namespacedErr, clusterWideErr); err != nil {
		return false, err
	}
	for _, grant := range index.BindingsWithoutRules(namespaced.Items, clusterWide.Items).GrantsOf(serviceAccount) {
		if writes, err := n.roleWrites(ctx, grant.Role); writes || err != nil && !apierrors.IsNotFound(err) {
			return writes, err
		}
	}
	return false, nil
}

// roleWrites reports whether a Role or a ClusterRole allows a lasting change.
func (n *Nodes) roleWrites(ctx context.Context, ref record.Ref) (bool, error) {
	if kube.KindOf(ref) == kube.Role {
		role, err := n.client.RbacV1().Roles(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		return err == nil && index.AllowsWrites(role.Rules), err
	}
	role, err := n.client.RbacV1().ClusterRoles().Get(ctx, ref.Name, metav1.GetOptions{})
	return err == nil && (index.AllowsWrites(role.Rules) || awaitsAggregation(role)), err
}

// awaitsAggregation reports whether a ClusterRole has yet to get its rules, which may be any.
func awaitsAggregation(role *rbacv1.ClusterRole) bool {
	return role.AggregationRule != nil && len(role.Rules) == 0
}

// imageIfAvailable returns the container's image, or nil if it cannot be had. It is for a pod that runs only because it
// looks like a controller, and that must therefore not wait for an image.
// A pull that has failed is not repeated for other pods.
func (c *container) imageIfAvailable(ctx context.Context) *images.Image {
	nodes := c.pod.nodes
	if present, _ := nodes.Images.Present(c.Image); present != nil && present.PlatformErr == nil {
		return present
	}
	key := fmt.Sprint(c.Image, c.ImagePullPolicy, c.pod.Spec.ImagePullSecrets)
	failure, hasFailed := nodes.failedPulls.Load(key)
	if !hasFailed {
		image, err := c.getRunnableImage(ctx)
		if err == nil || ctx.Err() != nil {
			return image
		}
		failure = err
		nodes.failedPulls.Store(key, failure)
	}
	c.event(corev1.EventTypeNormal, diagnose.ReasonNoImage, fmt.Sprintf("its image %q could not be pulled: %v", c.Image, failure))
	return nil
}
