package node

import (
	"context"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/controlplane"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

// minimumGrace is what a kubelet gives even to a pod that is deleted by force.
const minimumGrace = 2 * time.Second

// pod is the life of one pod on a node.
type pod struct {
	*corev1.Pod
	nodes *Nodes
	ip    netip.Addr
	// real is false for a simulated pod.
	real        bool
	dir, logDir string

	// running ends when the containers are asked to stop, and alive when they are killed.
	running, alive context.Context
	stop, kill     context.CancelFunc
	// deleted ends when the pod is asked to go, and removed is closed when it has.
	deleted    context.Context
	markDelete context.CancelFunc
	removed    chan struct{}

	inits, mains []*container
	// These are set before any container starts.
	volumes map[string]sandbox.Mount
	network *sandbox.Network
	api     net.Listener

	state state
}

func newPod(n *Nodes, object *corev1.Pod, ip netip.Addr, real bool) *pod {
	p := &pod{
		Pod: object, nodes: n, ip: ip, real: real, removed: make(chan struct{}), volumes: map[string]sandbox.Mount{},
		dir: filepath.Join(n.Dir, string(object.UID)), logDir: filepath.Join(n.LogDir, string(object.UID)),
	}
	p.deleted, p.markDelete = context.WithCancel(n.ctx)
	p.running, p.stop = context.WithCancel(p.deleted)
	p.alive, p.kill = context.WithCancel(n.ctx)
	p.state.started = metav1.Now()
	p.state.conditions = map[corev1.PodConditionType]corev1.PodCondition{}
	for i := range object.Spec.InitContainers {
		p.inits = append(p.inits, newContainer(p, &object.Spec.InitContainers[i], true))
	}
	for i := range object.Spec.Containers {
		p.mains = append(p.mains, newContainer(p, &object.Spec.Containers[i], false))
	}
	return p
}

func (p *pod) containers() []*container { return slices.Concat(p.inits, p.mains) }

func (p *pod) delete(graceSeconds int64) {
	p.markDelete()
	p.killAfter(graceSeconds)
}

func (p *pod) killAfter(graceSeconds int64) {
	time.AfterFunc(max(time.Duration(graceSeconds)*time.Second, minimumGrace), p.kill)
}

// terminate stops the containers of a pod that stays.
func (p *pod) terminate() {
	p.stop()
	p.killAfter(*p.Spec.TerminationGracePeriodSeconds)
}

func (p *pod) run() {
	if seconds := p.Spec.ActiveDeadlineSeconds; seconds != nil {
		timer := time.AfterFunc(time.Duration(*seconds)*time.Second, func() {
			p.update(func() { p.state.expired = !p.state.finished })
			p.terminate()
		})
		defer timer.Stop()
	}
	if p.setUp() {
		p.runContainers()
	}
	p.tearDown()
	p.update(func() { p.state.finished = true })
	p.publish()

	<-p.deleted.Done()
	p.retry(func() error {
		return p.nodes.client.CoreV1().Pods(p.Namespace).Delete(p.nodes.ctx, p.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(p.UID)),
		})
	})
	// A finalizer may hold the pod, and with it the logs.
	<-p.removed
	_ = os.RemoveAll(p.logDir) // Whatever stays goes with the cluster.
}

// retry repeats a request about this pod until it is answered, or the pod is gone.
func (p *pod) retry(request func() error) {
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, 5*time.Second) {
		select {
		case <-p.removed:
			return
		default:
		}
		err := request()
		// The last two mean that the name is another pod's by now.
		if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsInvalid(err) || !pause(p.nodes.ctx, delay) {
			return
		}
	}
}

// setUp waits until the volumes and the network are there, or the pod is stopped.
func (p *pod) setUp() bool {
	for attempt := 0; p.running.Err() == nil; attempt++ {
		reason, err := "FailedMount", p.mountVolumes()
		if err == nil && p.real {
			reason, err = "FailedCreatePodSandBox", p.nodes.ownFault(p.connect())
		}
		if err == nil {
			p.update(func() { p.state.setUp = true })
			return true
		}
		// A kubelet is slower, and never sees that a ConfigMap comes a moment after its pod.
		if attempt >= 3 && p.running.Err() == nil {
			p.nodes.events.Event(p.Pod, corev1.EventTypeWarning, reason, err.Error())
			p.publish()
		}
		pause(p.running, retryDelay(attempt))
	}
	return false
}

// connect gives the pod a network whose only other member is the API server.
func (p *pod) connect() error {
	network, err := sandbox.NewNetwork(p.hostname(), controlplane.ServiceAddress.Addr(), p.ip)
	if err != nil {
		return err
	}
	if p.api, err = network.Listen(controlplane.ServiceAddress); err != nil {
		network.Close()
		return err
	}
	p.network = network
	go sandbox.Forward(p.api, p.nodes.Plane.Dial)
	return nil
}

func (p *pod) tearDown() {
	if p.network != nil {
		_ = p.api.Close()
		p.network.Close()
	}
	_ = os.RemoveAll(p.dir) // Whatever stays goes with the cluster.
}

func (p *pod) runContainers() {
	// Sidecars outlast the others, even when the pod is deleted.
	sidecarsRunning, stopSidecars := context.WithCancel(p.alive)
	var sidecars, mains sync.WaitGroup
	defer func() {
		p.terminate()
		stopSidecars()
		sidecars.Wait()
	}()

	for _, c := range p.inits {
		if c.isSidecar() {
			sidecars.Go(func() { c.run(sidecarsRunning) })
			select {
			case <-c.started:
			case <-p.running.Done():
				return
			}
		} else if !c.run(p.running) {
			return
		}
	}
	p.update(func() { p.state.initialized = true })
	for _, c := range p.mains {
		mains.Go(func() { c.run(p.running) })
	}
	mains.Wait()
}

// retryDelay is the pause after a failure that something else may mend at any time.
func retryDelay(attempt int) time.Duration {
	return min(50*time.Millisecond<<min(attempt, 6), 2*time.Second)
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
