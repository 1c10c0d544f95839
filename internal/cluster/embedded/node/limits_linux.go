package node

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

const (
	// startPatience is how long a container may take to turn ready, beyond the delays of its probes, before the node asks
	// whether it lacks something. It is also how long a plain init container may run.
	startPatience = 10 * time.Second
	// limitCheckInterval is how often the node looks for what a long-running pod lacks.
	limitCheckInterval = 500 * time.Millisecond
)

// reportNetworkAttempts records an Event whenever the pod has tried to reach the network, until it is asked to stop. The
// kernel's count shows that whatever the program logs, and no log can feign it.
func (p *pod) reportNetworkAttempts() {
	var reported int
	for sleep(p.untilStop, limitCheckInterval) {
		if attempts := p.network.UnroutablePackets(); attempts > reported {
			reported = attempts
			p.nodes.events.Event(p.Pod, corev1.EventTypeNormal, diagnose.ReasonNoNetwork, "The embedded cluster has no network")
		}
	}
}

// watchStart calls stop if the container does not get going in time, lacks something, and is therefore to be simulated. It
// returns when that is decided, or when ctx ends.
func (c *container) watchStart(ctx context.Context, log *logFile, stop func()) {
	patience := startPatience
	for _, probe := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe} {
		if probe != nil {
			patience += seconds(probe.InitialDelaySeconds)
		}
	}
	for wait := patience; sleep(ctx, wait); wait = limitCheckInterval {
		var ready bool
		c.pod.update(func() { ready = c.status.Ready })
		if ready {
			return
		}
		if c.reportLack(log.terminationMessage()) {
			if c.givenUp {
				stop()
			}
			return
		}
	}
}

// reportLack is for a container that does not get going. If the embedded cluster lacks something for it, reportLack records
// that in an Event and returns true. A container that nobody asked to run is then given up, and simulated from its next
// attempt on, so that the chart is tested as far as it can be. output is the end of what the container printed.
func (c *container) reportLack(output string) bool {
	lack := c.whatIsLacking(output)
	if lack == "" {
		return false
	}
	c.event(corev1.EventTypeNormal, diagnose.ReasonNeedsRealCluster, lack)
	c.givenUp = c.pod.optional
	return true
}

// whatIsLacking returns a clause that says what the container needs and a real cluster would give it, or "".
func (c *container) whatIsLacking(output string) string {
	if c.pod.network.UnroutablePackets() > 0 {
		return "it tried to reach the network"
	}
	if feature := c.nodeFeature(); feature != "" {
		return "it needs a real node, for its " + feature
	}
	switch {
	case strings.Contains(output, onlyLogsMessage):
		return "it called a kubelet"
	case prose.Mentions(strings.ToLower(output), "operation not permitted", "setuid", "setgid", "setgroups", "failed switching to"):
		return "it needs a second user or a privilege that the sandbox does not give"
	}
	var substitute string
	c.pod.update(func() {
		if c.pod.optional && strings.HasPrefix(c.status.ContainerID, cluster.ToolboxIDPrefix) {
			substitute = "it needs its own image, and the toolbox would not do"
		}
		for _, other := range c.pod.containers() {
			if other.isSimulated() {
				substitute = fmt.Sprintf("its container %s was simulated", other.Name)
			}
		}
	})
	return substitute
}

// nodeFeature names a setting of the container that grants nothing in the sandbox, or returns "".
func (c *container) nodeFeature() string {
	spec := &c.pod.Spec
	security := ptr.Deref(c.SecurityContext, corev1.SecurityContext{})
	isNotGranted := func(name corev1.Capability) bool { return name != "NET_BIND_SERVICE" }
	switch {
	case ptr.Deref(security.Privileged, false):
		return "privileged container"
	case security.Capabilities != nil && slices.ContainsFunc(security.Capabilities.Add, isNotGranted):
		return "added capabilities"
	case spec.HostNetwork || spec.HostPID || spec.HostIPC:
		return "use of the host's namespaces"
	}
	for _, volume := range spec.Volumes {
		isMounted := slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name })
		isEmptyHere := volume.HostPath != nil || volume.CSI != nil || volume.NFS != nil || volume.Image != nil
		if isMounted && isEmptyHere {
			return "volume " + volume.Name
		}
	}
	return ""
}
