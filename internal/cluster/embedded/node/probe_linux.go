package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

// runningContainer is a container whose process has started. It runs the container's probes and lifecycle hooks.
type runningContainer struct {
	*container
	// spec is what the container's process was started with.
	spec sandbox.Spec
}

// runProbes runs the startup probe, and then keeps the container's readiness up to date until ctx ends.
// A failing probe never restarts the container. It may fail only because the embedded
// cluster has no Service network, and the chart would be blamed for the restart.
func (c runningContainer) runProbes(ctx context.Context) {
	if c.StartupProbe != nil {
		c.pod.publishStatus()
		if !sleep(ctx, seconds(c.StartupProbe.InitialDelaySeconds)) || !c.waitForSuccess(ctx, c.StartupProbe) {
			return
		}
	}
	c.setStarted()
	probe := c.ReadinessProbe
	if probe == nil {
		c.reportReady(true)
		return
	}
	c.pod.publishStatus()
	if !sleep(ctx, seconds(probe.InitialDelaySeconds)) {
		return
	}
	for c.waitForSuccess(ctx, probe) {
		c.reportReady(true)
		if !c.waitForFailure(ctx, probe) {
			return
		}
		c.reportReady(false)
	}
}

// reportReady sets the container's readiness, and publishes the pod's status.
func (c runningContainer) reportReady(ready bool) {
	c.setReady(ready)
	c.pod.publishStatus()
}

// waitForSuccess repeats a probe until it succeeds, and returns false if ctx ends first.
// It probes more often than periodSeconds says, because the install is waiting for the result.
func (c runningContainer) waitForSuccess(ctx context.Context, probe *corev1.Probe) bool {
	for attempt := 1; c.probeOnce(ctx, probe) != nil; attempt++ {
		if !sleep(ctx, min(retryDelay(attempt), seconds(probe.PeriodSeconds))) {
			return false
		}
	}
	return ctx.Err() == nil
}

// waitForFailure repeats a probe until it has failed failureThreshold times in a row, and returns false if ctx ends first.
func (c runningContainer) waitForFailure(ctx context.Context, probe *corev1.Probe) bool {
	var failures int32
	for failures < probe.FailureThreshold {
		if !sleep(ctx, seconds(probe.PeriodSeconds)) {
			return false
		}
		if c.probeOnce(ctx, probe) == nil {
			failures = 0
		} else {
			failures++
		}
	}
	return true
}

// probeOnce runs a probe, and returns nil if it succeeds. A gRPC probe only opens a connection.
func (c runningContainer) probeOnce(ctx context.Context, probe *corev1.Probe) error {
	// The chart's timeout gets 5 s more, because it was chosen for a machine that does not also run a whole cluster.
	ctx, cancel := context.WithTimeout(ctx, seconds(probe.TimeoutSeconds)+5*time.Second)
	defer cancel()
	handler := &corev1.LifecycleHandler{Exec: probe.Exec, HTTPGet: probe.HTTPGet, TCPSocket: probe.TCPSocket}
	if probe.GRPC != nil {
		handler.TCPSocket = &corev1.TCPSocketAction{Port: intstr.FromInt32(probe.GRPC.Port)}
	}
	return c.runHandler(ctx, handler)
}

// runHandler performs the action of a probe or a lifecycle hook. A nil handler succeeds.
func (c runningContainer) runHandler(ctx context.Context, handler *corev1.LifecycleHandler) error {
	switch {
	case handler == nil:
	case handler.Exec != nil:
		return c.exec(ctx, handler.Exec.Command)
	case handler.HTTPGet != nil:
		return c.httpGet(ctx, handler.HTTPGet)
	case handler.TCPSocket != nil:
		conn, err := c.dial(handler.TCPSocket.Host, handler.TCPSocket.Port)
		if err != nil {
			return err
		}
		return conn.Close()
	case handler.Sleep != nil:
		sleep(ctx, time.Duration(handler.Sleep.Seconds)*time.Second)
	}
	return nil
}

// exec runs a command in a second sandbox, which shares the container's files and network but does not see its
// processes.
func (c runningContainer) exec(ctx context.Context, command []string) error {
	spec := c.spec
	spec.Args = command
	spec.Stdout = nil
	spec.Stderr = nil
	process, err := sandbox.Start(spec)
	if err != nil {
		return err
	}
	cancelKill := context.AfterFunc(ctx, func() { process.Signal(syscall.SIGKILL) })
	defer cancelKill()
	if code := process.ExitCode(); code != 0 {
		return cmp.Or(ctx.Err(), fmt.Errorf("%q exited with %d", command, code))
	}
	return nil
}

// httpGet sends the request of an httpGet action, and fails for a status of 400 or more.
func (c runningContainer) httpGet(ctx context.Context, action *corev1.HTTPGetAction) error {
	url := fmt.Sprintf("%s://%s/%s", strings.ToLower(string(action.Scheme)), c.pod.ip, strings.TrimPrefix(action.Path, "/"))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	for _, header := range action.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	// A transport without a client follows no redirect, and this one can connect only to the pod.
	transport := &http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return c.dial(action.Host, action.Port) },
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, // A kubelet does not verify the certificate either.
		DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s answered %s", action.Path, response.Status)
	}
	return nil
}

// dial connects to a port of the container, given by number or by name. Any host that is not empty is taken to mean the
// pod's own loopback address, so a probe never leaves the pod.
func (c runningContainer) dial(host string, port intstr.IntOrString) (net.Conn, error) {
	number := int32(port.IntValue())
	for _, p := range c.Ports {
		if port.Type == intstr.String && p.Name == port.StrVal {
			number = p.ContainerPort
		}
	}
	address := c.pod.ip
	if host != "" {
		address = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return c.spec.Network.Dial(netip.AddrPortFrom(address, uint16(number)))
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }
