package node

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/images"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

const (
	// sandboxIDPrefix is the prefix of the containerID of a container that runs from its own image.
	sandboxIDPrefix = "sandbox://"
	// defaultPath is the PATH of a container whose image sets none.
	defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// nobodyUID is the user of a runAsNonRoot container whose real user is not known.
	nobodyUID = "65534"
)

// runSpec says how to run one attempt of a container: from its own image, in the toolbox image, or simulated.
type runSpec struct {
	// idPrefix is the prefix of the containerID: sandboxIDPrefix, cluster.ToolboxIDPrefix or cluster.SimulatedIDPrefix.
	idPrefix string
	// image is nil if the container is simulated.
	image   *images.Image
	command sandbox.Command
	mounts  []sandbox.Mount
}

func (s *runSpec) isSimulated() bool { return s.image == nil }

// newRunSpec gets the container's image, and resolves its environment, command and user.
// It fails where a kubelet would refuse to create the container, even if the container is then only simulated.
func (c *container) newRunSpec(ctx context.Context) (*runSpec, error) {
	spec := &runSpec{idPrefix: sandboxIDPrefix}
	var err error
	simulated := c.pod.simulated || c.givenUp
	switch {
	case simulated:
	case c.pod.optional:
		spec.image = c.imageIfAvailable(ctx)
	default:
		if spec.image, err = c.getRunnableImage(ctx); err != nil {
			return nil, err
		}
	}
	env, err := c.environment(ctx)
	if err != nil {
		return nil, err
	}
	command := expandAll(c.Command, env)
	args := expandAll(c.Args, env)
	if !simulated {
		spec.mounts = c.mounts(env)
		if spec.image != nil {
			spec.command.Args = commandLine(spec.image, command, args)
		} else if err := c.useToolboxIfEnough(spec, command, args, env); err != nil {
			return nil, c.pod.nodes.failClusterOn(err)
		}
	}
	if spec.isSimulated() {
		spec.idPrefix = cluster.SimulatedIDPrefix
		_, err := c.runAsUser("", false)
		return spec, err
	}
	if err := c.completeCommand(spec, env); err != nil {
		return nil, err
	}
	return spec, nil
}

// completeCommand sets the user, the environment and the working directory of the spec's command.
func (c *container) completeCommand(spec *runSpec, podEnv map[string]string) error {
	isOwnImage := spec.idPrefix == sandboxIDPrefix
	userAndGroup, err := c.runAsUser(spec.image.Config.User, isOwnImage)
	if err != nil {
		return err
	}
	user, err := spec.image.User(userAndGroup)
	if err != nil {
		return &waitingError{"CreateContainerError", err.Error()}
	}
	// The image's variables override these defaults, and the pod's override the image's.
	env := map[string]string{"PATH": defaultPath, "HOME": user.Home, "HOSTNAME": c.pod.hostname()}
	for _, pair := range spec.image.Config.Env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	maps.Copy(env, podEnv)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		spec.command.Env = append(spec.command.Env, name+"="+env[name])
	}
	spec.command.UID = user.UID
	spec.command.GID = user.GID
	spec.command.Dir = cmp.Or(c.WorkingDir, spec.image.Config.WorkingDir, "/")
	return nil
}

// commandLine combines a container's command and args with its image's ENTRYPOINT and CMD, as Kubernetes does.
func commandLine(image *images.Image, command, args []string) []string {
	switch {
	case len(command) > 0:
		return slices.Concat(command, args)
	case len(args) > 0:
		return slices.Concat(image.Config.Entrypoint, args)
	}
	return slices.Concat(image.Config.Entrypoint, image.Config.Cmd)
}

// runAsUser returns "user:group" for the container, from its security contexts and the image's USER. Either part may be empty.
// It enforces runAsNonRoot with a kubelet's messages. If the container does not run from its own image, the USER of its own
// image is not known, so only an explicit runAsUser of 0 is an error.
func (c *container) runAsUser(imageUser string, isOwnImage bool) (string, error) {
	podContext := cmp.Or(c.pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
	containerContext := cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
	uid := cmp.Or(containerContext.RunAsUser, podContext.RunAsUser)
	gid := cmp.Or(containerContext.RunAsGroup, podContext.RunAsGroup)
	nonRoot := ptr.Deref(cmp.Or(containerContext.RunAsNonRoot, podContext.RunAsNonRoot), false)

	user, group, _ := strings.Cut(imageUser, ":")
	if uid != nil {
		user = fmt.Sprint(*uid)
		group = ""
	}
	if gid != nil {
		group = fmt.Sprint(*gid)
	}
	if nonRoot {
		where := fmt.Sprintf(`(pod: "%s", container: %s)`, c.pod.kubeletName(), c.Name)
		number, err := strconv.Atoi(cmp.Or(user, "0"))
		switch {
		case uid != nil && *uid == 0:
			return "", fmt.Errorf("container's runAsUser breaks non-root policy %s", where)
		case uid == nil && !isOwnImage:
			user = nobodyUID
		case err != nil:
			return "", fmt.Errorf("container has runAsNonRoot and image has non-numeric user (%s), cannot verify user is non-root %s",
				user, where)
		case number == 0:
			return "", fmt.Errorf("container has runAsNonRoot and image will run as root %s", where)
		}
	}
	return user + ":" + group, nil
}
