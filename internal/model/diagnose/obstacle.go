// Package diagnose explains why a pod does not run, a PVC is not bound or a request is denied, from the Events, statuses and
// error messages of Kubernetes.
//
// No other package interprets those messages. Package stall uses the diagnosis during a run, to decide how long to wait, and
// the checks use it on a recording, so the two always agree.
package diagnose

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Kind is the kind of an obstacle.
type Kind int

// The kinds of obstacles. Those for a pod come first, in the order in which a starting pod can meet them, and then those for
// a PVC.
const (
	// OtherWarning is any warning that has no kind of its own.
	OtherWarning Kind = iota
	// PodSecurityViolation means that Pod Security admission refuses the pod.
	PodSecurityViolation
	// PodRefused means that the API server answers that the pod is forbidden or invalid.
	PodRefused
	// PodCreationFailed is any other failure to create the pod, such as a webhook that does not answer.
	PodCreationFailed
	// Unschedulable means that no node fits the pod.
	Unschedulable
	// VolumeSourceMissing means that a ConfigMap or Secret for a volume, or a key in it, does not exist.
	VolumeSourceMissing
	// MountFailed is any other failure to mount a volume.
	MountFailed
	// ImageUnusable means that the kubelet will not try to pull an image: its name is invalid, or its pull policy is Never.
	ImageUnusable
	// ImagePullFailed means that an image could not be pulled, or is for another platform.
	ImagePullFailed
	// ContainerNotCreated means that the kubelet cannot create a container, as when a Secret for its environment is missing.
	ContainerNotCreated
	// ContainerNotStarted is any other failure of the kubelet to start a container.
	ContainerNotStarted

	// StorageClassMissing means that the PVC names a StorageClass, or another source, that does not exist.
	StorageClassMissing
	// ProvisioningRefused means that the provisioner does not support the PVC, or has failed on it more than once.
	ProvisioningRefused
	// ProvisioningFailedOnce means that the provisioner has failed, and may succeed when it tries again.
	ProvisioningFailedOnce
	// AwaitingProvisioner means that the PVC waits for an external provisioner.
	AwaitingProvisioner
	// NoConsumer means that the PVC's StorageClass waits for a pod to mount it, and no pod does.
	NoConsumer
)

// Obstacle is a reason why a pod does not run or a PVC is not bound. A failure of the pod's own program is not one.
type Obstacle struct {
	Kind Kind
	At   time.Time
	// Reason and Message are those of the Event or status that reported the obstacle.
	Reason, Message string
}

// Is reports whether the obstacle is of one of the kinds.
func (o Obstacle) Is(kinds ...Kind) bool { return slices.Contains(kinds, o.Kind) }

// The reasons that an obstacle is given if it was not read from an Event.
const (
	reasonFailedCreate     = "FailedCreate"
	reasonFailedScheduling = "FailedScheduling"
	reasonFailed           = "Failed"
)

func newObstacle(at time.Time, reason, message string) Obstacle {
	return Obstacle{Kind: kindOf(reason, message), At: at, Reason: reason, Message: message}
}

func kindOf(reason, message string) Kind {
	text := reason + ": " + message
	switch {
	case reason == reasonFailedCreate:
		return kindOfCreationFailure(message)
	case reason == reasonFailedScheduling:
		return Unschedulable
	case reason == "FailedMount" && prose.Mentions(message, "not found", "non-existent"):
		return VolumeSourceMissing
	case reason == "FailedMount":
		return MountFailed
	case prose.Mentions(text, "InvalidImageName", "ErrImageNeverPull", "with pull policy of Never"):
		return ImageUnusable
	case prose.Mentions(text, "ErrImage", "ImagePullBackOff", "Failed to pull image"):
		return ImagePullFailed
	case strings.Contains(reason, "CreateContainer"):
		return ContainerNotCreated
	case reason == "RunContainerError", reason == reasonFailed:
		return ContainerNotStarted
	}
	return OtherWarning
}

func kindOfCreationFailure(message string) Kind {
	switch {
	case strings.Contains(message, "violates PodSecurity"):
		return PodSecurityViolation
	case IsAPIServerFailure(message): // It may say "forbidden" too, but the controller's next try can succeed.
		return PodCreationFailed
	case prose.Mentions(message, "forbidden", "is invalid"):
		return PodRefused
	}
	return PodCreationFailed
}

// Event returns the obstacle that an Event on a pod or a workload reports, or false if it reports none.
func Event(event *record.Event) (Obstacle, bool) {
	// "BackOff" only repeats a failure that is reported separately. "UnexpectedJob" is about a Job that was started by hand.
	if !event.Warning || event.Reason == "BackOff" || event.Reason == "UnexpectedJob" {
		return Obstacle{}, false
	}
	return newObstacle(event.At, event.Reason, event.Message), true
}

// RefusedCreation returns the obstacle that the API server's refusal to create a Job or a Pod amounts to.
func RefusedCreation(request *record.Request) Obstacle {
	return newObstacle(request.At, reasonFailedCreate, request.Message)
}

// PodStatus returns the obstacles that a pod's status shows. A status has no timestamp, so each obstacle's At is set to the
// argument at.
func PodStatus(status *corev1.PodStatus, at time.Time) []Obstacle {
	notObstacles := []string{"", "ContainerCreating", "PodInitializing", "CrashLoopBackOff"}
	var obstacles []Obstacle
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && !slices.Contains(notObstacles, waiting.Reason) {
			obstacles = append(obstacles, newObstacle(at, waiting.Reason, waiting.Message))
		}
	}
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			obstacles = append(obstacles, newObstacle(at, reasonFailedScheduling, condition.Message))
		}
	}
	return obstacles
}

var execFormatError = regexp.MustCompile(`^exec (/\S+): exec format error$`)

// WrongPlatform returns an obstacle if a container failed because its image is for another platform.
// The kubelet pulls such an image without complaint, so only the container's log shows it.
func WrongPlatform(spec *corev1.PodSpec, attempt *record.Container) (Obstacle, bool) {
	if len(attempt.Log) != 1 || attempt.ExitCode == 0 {
		return Obstacle{}, false
	}
	match := execFormatError.FindStringSubmatch(strings.TrimSpace(attempt.Log[0].Text))
	// A program on a volume is the chart's own script, and fails in the same way if it lacks its "#!" line.
	if match == nil || isOnVolume(spec, attempt.Name, match[1]) {
		return Obstacle{}, false
	}
	return Obstacle{Kind: ImagePullFailed, At: attempt.Started, Reason: reasonFailed, Message: match[0]}, true
}

func isOnVolume(spec *corev1.PodSpec, containerName, file string) bool {
	holdsFile := func(mount corev1.VolumeMount) bool { return strings.HasPrefix(file, mount.MountPath) }
	return slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(container corev1.Container) bool {
		return container.Name == containerName && slices.ContainsFunc(container.VolumeMounts, holdsFile)
	})
}

// AboutCreation reports whether the obstacle kept the pod from being created at all.
func (o Obstacle) AboutCreation() bool {
	return o.Is(PodSecurityViolation, PodRefused, PodCreationFailed)
}

// AboutImage reports whether the obstacle is an image that is not available.
func (o Obstacle) AboutImage() bool { return o.Is(ImageUnusable, ImagePullFailed) }

// WrongImage reports whether a registry or the kubelet said that there is no such image.
// Any other failure to pull is not known to be the chart's fault.
func (o Obstacle) WrongImage() bool { return o.AboutImage() && o.PullFault() == logline.NoSuchImage }

// PullFault says why an image is not available.
func (o Obstacle) PullFault() logline.PullFault {
	return logline.PullFaultOf(o.Reason + ": " + o.Message)
}

// NoNodeFits reports whether the pod is unschedulable only in the test cluster: a larger or a different cluster would have a
// node for it.
func (o Obstacle) NoNodeFits() bool {
	return o.Is(Unschedulable) && prose.Mentions(o.Message,
		"Insufficient ", "Too many pods", "anti-affinity", "topology spread", "free ports", "node affinity/selector")
}

var (
	notFound      = regexp.MustCompile(`(?i)(serviceaccount|configmap|secret)s? "([^"]+)" not found`)
	notFoundKinds = map[string]schema.GroupKind{
		"serviceaccount": kube.ServiceAccount,
		"configmap":      kube.ConfigMap,
		"secret":         kube.Secret,
	}
)

// MissingObject returns the ServiceAccount, ConfigMap or Secret that was not found for a pod in a namespace, if any.
func (o Obstacle) MissingObject(namespace string) (record.Ref, bool) {
	match := notFound.FindStringSubmatch(o.Message)
	if match == nil {
		return record.Ref{}, false
	}
	return kube.RefTo(notFoundKinds[strings.ToLower(match[1])], namespace, match[2]), true
}
