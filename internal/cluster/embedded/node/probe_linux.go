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

// target is a running container, as probes and lifecycle hooks see it.
type target struct {
	*container
	spec sandbox.Spec
}

// watch keeps the container's readiness up to date until ctx ends. Probes never
// restart it: one that waits for a Service would be blamed for our lack of a network.
func (t target) watch(ctx context.Context) {
	if t.StartupProbe != nil {
		t.pod.publish()
		if !t.awaitSuccess(ctx, t.StartupProbe, true) {
			return
		}
	}
	t.setStarted()
	probe := t.ReadinessProbe
	for first := true; ; first = false {
		if probe != nil {
			t.pod.publish()
			if !t.awaitSuccess(ctx, probe, first) {
				return
			}
		}
		t.setReady(true)
		t.pod.publish()
		if probe == nil {
			return
		}
		for failures := int32(0); failures < probe.FailureThreshold; failures++ {
			if !pause(ctx, seconds(probe.PeriodSeconds)) {
				return
			}
			if t.probe(ctx, probe) == nil {
				failures = -1
			}
		}
		t.setReady(false)
	}
}

// awaitSuccess probes sooner than the period says, since someone is waiting.
func (t target) awaitSuccess(ctx context.Context, probe *corev1.Probe, first bool) bool {
	if first && !pause(ctx, seconds(probe.InitialDelaySeconds)) {
		return false
	}
	for attempt := 1; t.probe(ctx, probe) != nil; attempt++ {
		if !pause(ctx, min(retryDelay(attempt), seconds(probe.PeriodSeconds))) {
			return false
		}
	}
	return ctx.Err() == nil
}

func (t target) probe(ctx context.Context, probe *corev1.Probe) error {
	// The timeout was chosen for a machine that isn't running a whole cluster too.
	ctx, cancel := context.WithTimeout(ctx, seconds(probe.TimeoutSeconds)+5*time.Second)
	defer cancel()
	handler := &corev1.LifecycleHandler{Exec: probe.Exec, HTTPGet: probe.HTTPGet, TCPSocket: probe.TCPSocket}
	if probe.GRPC != nil {
		handler.TCPSocket = &corev1.TCPSocketAction{Port: intstr.FromInt32(probe.GRPC.Port)}
	}
	return t.handle(ctx, handler)
}

func (t target) handle(ctx context.Context, h *corev1.LifecycleHandler) error {
	switch {
	case h == nil:
	case h.Exec != nil:
		return t.exec(ctx, h.Exec.Command)
	case h.HTTPGet != nil:
		return t.get(ctx, h.HTTPGet)
	case h.TCPSocket != nil:
		conn, err := t.dial(h.TCPSocket.Host, h.TCPSocket.Port)
		if err != nil {
			return err
		}
		return conn.Close()
	case h.Sleep != nil:
		pause(ctx, time.Duration(h.Sleep.Seconds)*time.Second)
	}
	return nil
}

// exec shares the container's files and network, but not its processes.
func (t target) exec(ctx context.Context, command []string) error {
	spec := t.spec
	spec.Args, spec.Stdout, spec.Stderr = command, nil, nil
	process, err := sandbox.Start(spec)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { process.Signal(syscall.SIGKILL) })()
	if code := process.ExitCode(); code != 0 {
		return cmp.Or(ctx.Err(), fmt.Errorf("%q exited with %d", command, code))
	}
	return nil
}

func (t target) get(ctx context.Context, action *corev1.HTTPGetAction) error {
	url := fmt.Sprintf("%s://%s/%s", strings.ToLower(string(action.Scheme)), t.pod.ip, strings.TrimPrefix(action.Path, "/"))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	for _, header := range action.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	// A bare transport follows no redirect, and this one reaches only the pod.
	response, err := (&http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return t.dial(action.Host, action.Port) },
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, // as a kubelet does
		DisableKeepAlives: true,
	}).RoundTrip(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s answered %s", action.Path, response.Status)
	}
	return nil
}

// dial connects inside the pod's network. A host is only ever the pod's own loopback interface.
func (t target) dial(host string, port intstr.IntOrString) (net.Conn, error) {
	number := int32(port.IntValue())
	for _, p := range t.Ports {
		if port.Type == intstr.String && p.Name == port.StrVal {
			number = p.ContainerPort
		}
	}
	address := t.pod.ip
	if host != "" {
		address = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return t.spec.Network.Dial(netip.AddrPortFrom(address, uint16(number)))
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }
