package node

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/images"
	"github.com/lifecycle/lifecycle/internal/sys/interrupt"
)

// reasonErrImagePull is the reason in the Waiting state of a container whose image could not be pulled.
const reasonErrImagePull = "ErrImagePull"

// getRunnableImage is like getImage, and also refuses an image for another platform.
func (c *container) getRunnableImage(ctx context.Context) (*images.Image, error) {
	image, err := c.getImage(ctx)
	if err != nil {
		return nil, err
	}
	if image != nil && image.PlatformErr != nil {
		return nil, &waitingError{reasonErrImagePull, fmt.Sprintf("image %q: %v", c.Image, image.PlatformErr)}
	}
	return image, nil
}

// getImage returns the container's image, and pulls it if the cluster does not have it yet.
// With Options.PullNever, it returns nil and no error for an image that is neither loaded nor cached.
func (c *container) getImage(ctx context.Context) (*images.Image, error) {
	store := c.pod.nodes.Images
	image, err := store.Present(c.Image)
	switch {
	case errors.Is(err, images.ErrInvalidName):
		message := fmt.Sprintf("Failed to apply default image tag %q: couldn't parse image name %[1]q: %v", c.Image, err)
		return nil, &waitingError{"InvalidImageName", message}
	case err != nil:
		return nil, c.pod.nodes.failClusterOn(err)
	case image != nil:
		return image, nil
	case c.pod.nodes.PullNever:
		return store.Cached(c.Image), nil
	case c.ImagePullPolicy == corev1.PullNever:
		message := fmt.Sprintf("Container image %q is not present with pull policy of Never", c.Image)
		return nil, &waitingError{"ErrImageNeverPull", message}
	}
	return c.pullImage(ctx)
}

func (c *container) pullImage(ctx context.Context) (*images.Image, error) {
	c.event(corev1.EventTypeNormal, "Pulling", fmt.Sprintf("Pulling image %q", c.Image))
	c.pod.publishStatus()
	logins := c.pod.registryLogins(ctx)
	// Other pods may share the pull, so it runs under the nodes' context and continues if this pod is deleted.
	image, err := interrupt.Await(ctx, func() (*images.Image, error) {
		return c.pod.nodes.Images.Pull(c.pod.nodes.ctx, c.Image, logins)
	})
	if err != nil {
		return nil, &waitingError{reasonErrImagePull, err.Error()}
	}
	c.event(corev1.EventTypeNormal, "Pulled", fmt.Sprintf("Successfully pulled image %q", c.Image))
	return image, nil
}

// registryLogins returns the logins in the pod's imagePullSecrets. It skips a Secret that it cannot get, as a kubelet does.
func (p *pod) registryLogins(ctx context.Context) []images.Login {
	var logins []images.Login
	for _, ref := range p.Spec.ImagePullSecrets {
		secret, err := p.nodes.client.CoreV1().Secrets(p.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			p.nodes.events.Eventf(p.Pod, corev1.EventTypeWarning, "FailedToRetrieveImagePullSecret",
				"Unable to retrieve some image pull secrets (%s); attempting to pull the image may not succeed.", ref.Name)
			continue
		}
		logins = append(logins, images.LoginsIn(secret)...)
	}
	return logins
}
