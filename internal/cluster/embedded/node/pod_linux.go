package node

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/controlplane"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

// minimumGrace is the grace period that a kubelet gives even to a pod that is deleted by force.
const minimumGrace = 2 * time.Second

// silentAttempts is how many times a missing ConfigMap, Secret or other source of a volume or a variable is looked up before
// the failure is reported. A real kubelet is slower, and so never notices that a ConfigMap is created a moment after its pod.
const silentAttempts = 3

// pod runs one pod on a node, from its scheduling until its object is removed.
type pod struct {
	// Pod is the object as the node first saw it.
	*corev1.Pod
	nodes *Nodes
	ip    netip.Addr
	// simulated is true if the pod only gets a status, and none of its containers is really started.
	simulated bool
	// optional is true if the pod is to run only if it is a controller that can work here. run then sets simulated.
	optional bool
	// dir holds the pod's volumes and its containers' writable layers.
	dir    string
	logDir string

	// untilStop is cancelled, by calling stop, when the containers are asked to stop.
	untilStop context.Context
	stop      context.CancelFunc
	// untilKill is cancelled, by calling kill, when the grace period is over and the containers must be killed.
	untilKill context.Context
	kill      context.CancelFunc
	// untilDeletion is cancelled, by calling markDeleted, when the pod gets a deletion timestamp. That also cancels untilStop.
	untilDeletion context.Context
	markDeleted   context.CancelFunc
	// removed is closed when the pod's object is gone from the API server.
	removed chan struct{}

	initContainers []*container
	mainContainers []*container

	// setUp sets the next four fields before any container starts.
	volumes map[string]sandbox.Mount
	// refreshed holds the current files of each volume that follows its sources.
	refreshed map[string]volumeFiles
	network   *sandbox.Network
	// apiListener accepts the pod's connections to the API server, inside the pod's network.
	apiListener net.Listener

	state podState
}

func newPod(n *Nodes, object *corev1.Pod, ip netip.Addr, simulated bool) *pod {
	p := &pod{
		Pod:       object,
		nodes:     n,
		ip:        ip,
		simulated: simulated,
		dir:       filepath.Join(n.Dir, string(object.UID)),
		logDir:    filepath.Join(n.LogDir, string(object.UID)),
		removed:   make(chan struct{}),
		volumes:   map[string]sandbox.Mount{},
		refreshed: map[string]volumeFiles{},
	}
	p.untilDeletion, p.markDeleted = context.WithCancel(n.ctx)
	p.untilStop, p.stop = context.WithCancel(p.untilDeletion)
	p.untilKill, p.kill = context.WithCancel(n.ctx)
	p.state.startTime = metav1.Now()
	p.state.conditions = map[corev1.PodConditionType]corev1.PodCondition{}
	for i := range object.Spec.InitContainers {
		p.initContainers = append(p.initContainers, newContainer(p, &object.Spec.InitContainers[i], true))
	}
	for i := range object.Spec.Containers {
		p.mainContainers = append(p.mainContainers, newContainer(p, &object.Spec.Containers[i], false))
	}
	return p
}

func (p *pod) containers() []*container { return slices.Concat(p.initContainers, p.mainContainers) }

// kubeletName returns the pod's name in the form that a kubelet uses in messages.
func (p *pod) kubeletName() string { return fmt.Sprintf("%s_%s(%s)", p.Name, p.Namespace, p.UID) }

// beginDeletion asks the containers to stop, and kills them after the grace period. run then deletes the pod's object.
func (p *pod) beginDeletion(graceSeconds int64) {
	p.markDeleted()
	p.killAfter(graceSeconds)
}

func (p *pod) killAfter(graceSeconds int64) {
	time.AfterFunc(max(time.Duration(graceSeconds)*time.Second, minimumGrace), p.kill)
}

// stopContainers asks the containers to stop, and kills them after the grace period. The pod's object stays.
func (p *pod) stopContainers() {
	p.stop()
	p.killAfter(*p.Spec.TerminationGracePeriodSeconds)
}

// run runs the pod's containers to their end, and later completes the pod's deletion. It returns when the object is gone.
func (p *pod) run() {
	if seconds := p.Spec.ActiveDeadlineSeconds; seconds != nil {
		timer := time.AfterFunc(time.Duration(*seconds)*time.Second, func() {
			p.update(func() { p.state.deadlineExceeded = !p.state.finished })
			p.stopContainers()
		})
		defer timer.Stop()
	}
	if p.optional {
		p.simulated = !p.isRunnableController()
	}
	if p.setUp() {
		p.runContainers()
	}
	p.tearDown()
	p.update(func() { p.state.finished = true })
	p.publishStatus()

	<-p.untilDeletion.Done()
	p.retryRequest(func() error {
		return p.nodes.client.CoreV1().Pods(p.Namespace).Delete(p.nodes.ctx, p.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)),
			Preconditions:      metav1.NewUIDPreconditions(string(p.UID)),
		})
	})
	// A finalizer may keep the object, and its logs must stay readable until the object is gone.
	<-p.removed
	_ = os.RemoveAll(p.logDir) // If this fails, the folder is removed with the cluster.
}

// retryRequest repeats a request about this pod until it succeeds, the pod is gone, or the cluster stops.
func (p *pod) retryRequest(request func() error) {
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, 5*time.Second) {
		select {
		case <-p.removed:
			return
		default:
		}
		err := request()
		// The requests carry the pod's UID, so these two errors mean that another pod has its name by now.
		replaced := apierrors.IsConflict(err) || apierrors.IsInvalid(err)
		if err == nil || apierrors.IsNotFound(err) || replaced {
			return
		}
		if !sleep(p.nodes.ctx, delay) {
			return
		}
	}
}

// setUp prepares the pod's volumes and network, and retries until that works. It returns false if the pod is stopped first.
func (p *pod) setUp() bool {
	for attempt := 0; p.untilStop.Err() == nil; attempt++ {
		reason := "FailedMount"
		err := p.prepareVolumes()
		if err == nil && !p.simulated {
			reason = "FailedCreatePodSandBox"
			err = p.nodes.failClusterOn(p.createNetwork())
		}
		if err == nil {
			p.update(func() { p.state.setUp = true })
			return true
		}
		if attempt >= silentAttempts && p.untilStop.Err() == nil {
			p.nodes.events.Event(p.Pod, corev1.EventTypeWarning, reason, err.Error())
			p.publishStatus()
		}
		sleep(p.untilStop, retryDelay(attempt))
	}
	return false
}

// createNetwork gives the pod a network in which it can reach only itself and the API server.
func (p *pod) createNetwork() error {
	network, err := sandbox.NewNetwork(p.hostname(), controlplane.ServiceAddress.Addr(), p.ip)
	if err != nil {
		return err
	}
	if p.apiListener, err = network.Listen(controlplane.ServiceAddress); err != nil {
		network.Close()
		return err
	}
	p.network = network
	go sandbox.Forward(p.apiListener, p.nodes.Plane.Dial)
	return nil
}

// hostname returns the pod's host name, cut to the length of a DNS label as a kubelet cuts it.
func (p *pod) hostname() string {
	name := cmp.Or(p.Spec.Hostname, p.Name)
	return strings.TrimRight(name[:min(len(name), validation.DNS1123LabelMaxLength)], "-.")
}

func (p *pod) tearDown() {
	if p.network != nil {
		_ = p.apiListener.Close()
		p.network.Close()
	}
	_ = os.RemoveAll(p.dir) // If this fails, the folder is removed with the cluster.
}

// runContainers runs the init containers in order and then the main containers, and returns when all have ended.
func (p *pod) runContainers() {
	// Sidecars are stopped only after the other containers have ended, even when the pod is deleted.
	untilSidecarsStop, stopSidecars := context.WithCancel(p.untilKill)
	var sidecars, mains sync.WaitGroup
	defer func() {
		p.stopContainers()
		stopSidecars()
		sidecars.Wait()
	}()

	if !p.simulated && !isMeantToFinish(p.Pod) {
		sidecars.Go(p.reportNetworkAttempts)
		sidecars.Go(p.refreshVolumes)
	}
	for _, c := range p.initContainers {
		if c.isSidecar() {
			sidecars.Go(func() { c.run(untilSidecarsStop) })
			select {
			case <-c.started:
			case <-p.untilStop.Done():
				return
			}
		} else if !c.run(p.untilStop) {
			return
		}
	}
	p.update(func() { p.state.initialized = true })
	for _, c := range p.mainContainers {
		mains.Go(func() { c.run(p.untilStop) })
	}
	mains.Wait()
}

// retryDelay returns the wait after a failure whose cause may go away at any time. It doubles from 50 ms up to 2 s.
func retryDelay(attempt int) time.Duration {
	return min(50*time.Millisecond<<min(attempt, 6), 2*time.Second)
}

// sleep waits for the duration and returns true, or returns false as soon as ctx ends.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
