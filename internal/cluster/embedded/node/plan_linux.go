package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/images"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
	"github.com/lifecycle/lifecycle/internal/sys/interrupt"
)

const (
	sandboxIDPrefix = "sandbox://"
	reasonPull      = "ErrImagePull"
	defaultPath     = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// plan is how one attempt of a container is run.
type plan struct {
	idPrefix string
	// image is nil for a simulated container.
	image   *images.Image
	command sandbox.Command
	mounts  []sandbox.Mount
}

// plan fails where a kubelet would, whether or not the container is simulated.
func (c *container) plan(ctx context.Context) (*plan, error) {
	p := &plan{idPrefix: sandboxIDPrefix}
	var err error
	if c.pod.real {
		if p.image, err = c.image(ctx); err != nil {
			return nil, err
		}
		if p.image != nil && p.image.PlatformErr != nil {
			return nil, &waitError{reasonPull, fmt.Sprintf("image %q: %v", c.Image, p.image.PlatformErr)}
		}
	}
	env, err := c.environment(ctx)
	if err != nil {
		return nil, err
	}
	command, args := expandAll(c.Command, env), expandAll(c.Args, env)
	if c.pod.real {
		p.mounts = c.mounts(env)
	}
	if p.image != nil {
		p.command.Args = commandLine(p.image, command, args)
	} else if c.pod.real {
		if err := c.useToolbox(p, command, args, env); err != nil {
			return nil, c.pod.nodes.ownFault(err)
		}
	}
	if p.image == nil {
		p.idPrefix = cluster.SimulatedIDPrefix
		_, err := c.userSpec("", false)
		return p, err
	}

	spec, err := c.userSpec(p.image.Config.User, p.idPrefix == sandboxIDPrefix)
	if err != nil {
		return nil, err
	}
	user, err := p.image.User(spec)
	if err != nil {
		return nil, &waitError{"CreateContainerError", err.Error()}
	}
	all := map[string]string{"PATH": defaultPath, "HOME": user.Home, "HOSTNAME": c.pod.hostname()}
	for _, pair := range p.image.Config.Env {
		name, value, _ := strings.Cut(pair, "=")
		all[name] = value
	}
	maps.Copy(all, env)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		p.command.Env = append(p.command.Env, name+"="+all[name])
	}
	p.command.UID, p.command.GID = user.UID, user.GID
	p.command.Dir = cmp.Or(c.WorkingDir, p.image.Config.WorkingDir, "/")
	return p, nil
}

func commandLine(image *images.Image, command, args []string) []string {
	switch {
	case len(command) > 0:
		return slices.Concat(command, args)
	case len(args) > 0:
		return slices.Concat(image.Config.Entrypoint, args)
	}
	return slices.Concat(image.Config.Entrypoint, image.Config.Cmd)
}

// image returns nil if the image is not at hand and may not be pulled.
func (c *container) image(ctx context.Context) (*images.Image, error) {
	store := c.pod.nodes.Images
	image, err := store.Present(c.Image)
	switch {
	case errors.Is(err, images.ErrInvalidName):
		return nil, &waitError{"InvalidImageName", fmt.Sprintf("Failed to apply default image tag %q: couldn't parse image name %[1]q: %v", c.Image, err)}
	case err != nil:
		return nil, c.pod.nodes.ownFault(err)
	case image != nil:
		return image, nil
	case c.pod.nodes.PullNever:
		return store.Cached(c.Image), nil
	case c.ImagePullPolicy == corev1.PullNever:
		return nil, &waitError{"ErrImageNeverPull", fmt.Sprintf("Container image %q is not present with pull policy of Never", c.Image)}
	}

	c.event(corev1.EventTypeNormal, "Pulling", fmt.Sprintf("Pulling image %q", c.Image))
	c.pod.publish()
	// Other pods may share the pull, so it goes on when this one is deleted.
	logins := c.pod.pullSecrets(ctx)
	pulled, err := interrupt.Await(ctx, func() (*images.Image, error) { return store.Pull(c.pod.nodes.ctx, c.Image, logins) })
	if err != nil {
		return nil, &waitError{reasonPull, err.Error()}
	}
	c.event(corev1.EventTypeNormal, "Pulled", fmt.Sprintf("Successfully pulled image %q", c.Image))
	return pulled, nil
}

// userSpec returns "user" or "user:group", and enforces runAsNonRoot. Unless
// the image is the container's own, its user says nothing about the real one.
func (c *container) userSpec(imageUser string, ownImage bool) (string, error) {
	pod, own := cmp.Or(c.pod.Spec.SecurityContext, &corev1.PodSecurityContext{}), cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
	uid, gid := cmp.Or(own.RunAsUser, pod.RunAsUser), cmp.Or(own.RunAsGroup, pod.RunAsGroup)
	user, group, _ := strings.Cut(imageUser, ":")
	if uid != nil {
		user, group = fmt.Sprint(*uid), ""
	}
	if gid != nil {
		group = fmt.Sprint(*gid)
	}
	if isTrue(cmp.Or(own.RunAsNonRoot, pod.RunAsNonRoot)) {
		which := fmt.Sprintf(`(pod: "%s_%s(%s)", container: %s)`, c.pod.Name, c.pod.Namespace, c.pod.UID, c.Name)
		number, err := strconv.Atoi(cmp.Or(user, "0"))
		switch {
		case uid != nil && *uid == 0:
			return "", fmt.Errorf("container's runAsUser breaks non-root policy %s", which)
		case uid == nil && !ownImage:
			user = "65534"
		case err != nil:
			return "", fmt.Errorf("container has runAsNonRoot and image has non-numeric user (%s), cannot verify user is non-root %s", user, which)
		case number == 0:
			return "", fmt.Errorf("container has runAsNonRoot and image will run as root %s", which)
		}
	}
	return user + ":" + group, nil
}

// pullSecrets passes over the Secrets that it cannot use, as a kubelet does.
func (p *pod) pullSecrets(ctx context.Context) (found []images.Login) {
	for _, ref := range p.Spec.ImagePullSecrets {
		secret, err := p.nodes.client.CoreV1().Secrets(p.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			p.nodes.events.Eventf(p.Pod, corev1.EventTypeWarning, "FailedToRetrieveImagePullSecret",
				"Unable to retrieve some image pull secrets (%s); attempting to pull the image may not succeed.", ref.Name)
			continue
		}
		found = append(found, images.LoginsIn(secret)...)
	}
	return found
}
