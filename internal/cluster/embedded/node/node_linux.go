// Package node does the kubelet's work for the embedded cluster, inside a
// sandbox supervisor. The pods of hooks and Jobs really run. Long-running pods
// are simulated, unless RunWorkloads or RunControllers asks for them: their
// status says that they are running and Ready, but no process is started.
package node

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/controlplane"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/images"
)

// nodeIPs maps each node's name to its IP address. There are three nodes, for charts that spread their replicas.
var nodeIPs = map[string]string{"lifecycle-1": "10.88.0.11", "lifecycle-2": "10.88.0.12", "lifecycle-3": "10.88.0.13"}

const kubeletPort = 10250

// capacity is what each node offers. It is more than any chart requests, since a simulated pod uses nothing.
var capacity = corev1.ResourceList{
	corev1.ResourceCPU:              resource.MustParse("1000"),
	corev1.ResourceMemory:           resource.MustParse("4Ti"),
	corev1.ResourceEphemeralStorage: resource.MustParse("100Ti"),
	corev1.ResourcePods:             resource.MustParse("10000"),
}

// Options configure the nodes.
type Options struct {
	Plane *controlplane.Plane
	// Version is the Kubernetes version that the nodes report, without a leading "v".
	Version string
	Images  *images.Store
	// PullNever forbids contacting a registry. A container whose image is
	// neither loaded nor cached then runs in the toolbox image, or is simulated.
	PullNever bool
	// Dir is a folder on the supervisor's tmpfs, for the pods' volumes and writable layers.
	Dir string
	// LogDir is a folder on disk, for the containers' logs.
	LogDir string
	// HostPaths is the folder that serves as the root directory of every node, for hostPath volumes.
	HostPaths string
	// Fail stops the cluster. It is called for a failure of the machine or of the
	// sandbox, which would look like the chart's fault if it showed only in a pod's status.
	Fail func(error)
}

// Nodes runs the pods of all the nodes.
type Nodes struct {
	Options
	ctx    context.Context
	client kubernetes.Interface
	events record.EventRecorder
	// failedPulls holds the error of each pull that has failed for an optional pod.
	failedPulls sync.Map

	// mu guards the fields below.
	mu   sync.Mutex
	pods map[types.UID]*pod
	// runRequests counts, for each selector, the callers of RunWorkloads who want its pods to really run.
	runRequests map[podSelector]int
	lastPodIP   netip.Addr
}

// Start registers the nodes with the API server, and runs their pods until ctx ends.
func Start(ctx context.Context, o Options) (*Nodes, error) {
	config, err := o.Plane.ClientConfig("system:node:lifecycle", "system:nodes", "system:masters")
	if err != nil {
		return nil, err
	}
	config.UserAgent = "kubelet/v" + o.Version + " lifecycle"
	n := &Nodes{
		Options:     o,
		ctx:         ctx,
		pods:        map[types.UID]*pod{},
		runRequests: map[podSelector]int{},
		lastPodIP:   netip.MustParseAddr("10.244.0.1"),
	}
	if n.client, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	// By default an object gets only 25 Events, which a pod that keeps trying the network would soon use up.
	unthrottled := record.WithCorrelatorOptions(record.CorrelatorOptions{QPS: 10})
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), unthrottled)
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: n.client.CoreV1().Events("")})
	n.events = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "kubelet"})

	for name, ip := range nodeIPs {
		if err := o.Plane.ServeKubelet(net.JoinHostPort(ip, fmt.Sprint(kubeletPort)), n.kubeletAPI()); err != nil {
			return nil, err
		}
		if _, err := n.client.CoreV1().Nodes().Create(ctx, n.nodeObject(name, ip), metav1.CreateOptions{}); err != nil {
			return nil, fmt.Errorf("register the node %s: %w", name, err)
		}
	}
	o.Plane.CallPodsWith(n.dialPod)
	if err := n.watchPods(ctx); err != nil {
		return nil, err
	}
	return n, nil
}

// nodeObject returns the Node to register, which is Ready from the start.
func (n *Nodes) nodeObject(name, ip string) *corev1.Node {
	now := metav1.Now()
	labels := map[string]string{
		corev1.LabelHostname:       name,
		corev1.LabelTopologyZone:   name,
		corev1.LabelTopologyRegion: "lifecycle",
		corev1.LabelOSStable:       "linux",
		corev1.LabelArchStable:     runtime.GOARCH,
		"beta.kubernetes.io/os":    "linux",
		"beta.kubernetes.io/arch":  runtime.GOARCH,
		// kind's only node has this label, so a pod that selects it must be scheduled here too.
		"node-role.kubernetes.io/control-plane": "",
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: capacity,
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: ip},
				{Type: corev1.NodeHostName, Address: name},
			},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: kubeletPort}},
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion:  "v" + n.Version,
				OperatingSystem: "linux",
				Architecture:    runtime.GOARCH,
			},
			Conditions: []corev1.NodeCondition{{
				Type:               corev1.NodeReady,
				Status:             corev1.ConditionTrue,
				Reason:             "KubeletReady",
				LastHeartbeatTime:  now,
				LastTransitionTime: now,
			}},
		},
	}
}

// watchPods starts an informer for the pods that have been scheduled to a node.
func (n *Nodes) watchPods(ctx context.Context) error {
	onlyScheduled := func(o *metav1.ListOptions) { o.FieldSelector = "spec.nodeName!=" }
	informer := coreinformers.NewFilteredPodInformer(n.client, metav1.NamespaceAll, 0, nil, onlyScheduled)
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: n.onPodChanged,
		UpdateFunc: func(old, current any) {
			// After a gap in the watch, an update may be a different pod with the same name.
			if old.(*corev1.Pod).UID != current.(*corev1.Pod).UID {
				n.onPodRemoved(old)
			}
			n.onPodChanged(current)
		},
		DeleteFunc: n.onPodRemoved,
	})
	if err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	return nil
}

// onPodChanged starts a pod that is new, and stops one that has a deletion timestamp.
func (n *Nodes) onPodChanged(object any) {
	current := object.(*corev1.Pod)
	if nodeIPs[current.Spec.NodeName] == "" {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	p, known := n.pods[current.UID]
	if !known {
		n.lastPodIP = n.lastPodIP.Next()
		simulated := !isMeantToFinish(current) && !n.isRequestedToRun(current)
		p = newPod(n, current, n.lastPodIP, simulated)
		p.optional = simulated && n.runsControllersIn(current.Namespace)
		n.pods[current.UID] = p
	}
	if grace := current.DeletionGracePeriodSeconds; grace != nil {
		p.beginDeletion(*grace)
	}
	// This comes last, so that a new pod which is already terminating starts no container.
	if !known {
		go p.run()
	}
}

// onPodRemoved kills and forgets a pod whose object is gone from the API server.
func (n *Nodes) onPodRemoved(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	uid := object.(*corev1.Pod).UID
	n.mu.Lock()
	defer n.mu.Unlock()
	if p := n.pods[uid]; p != nil {
		delete(n.pods, uid)
		p.beginDeletion(0)
		close(p.removed)
	}
}

// dialPod is a controlplane.PodDialer.
func (n *Nodes) dialPod(uid types.UID, port int32) (net.Conn, error) {
	n.mu.Lock()
	p := n.pods[uid]
	n.mu.Unlock()
	// A pod that no node runs is Ready only because someone wrote its status.
	if p == nil {
		return nil, controlplane.ErrSimulated
	}
	var isReal, partlySimulated bool
	p.update(func() {
		isReal = p.state.setUp && !p.simulated
		partlySimulated = slices.ContainsFunc(p.mainContainers, (*container).isSimulated)
	})
	if !isReal {
		return nil, controlplane.ErrSimulated
	}
	conn, err := p.network.Dial(netip.AddrPortFrom(p.ip, uint16(port)))
	if err != nil && partlySimulated {
		return nil, controlplane.ErrSimulated
	}
	return conn, err
}

// failClusterOn stops the cluster if err is not nil, and returns err. It is for errors that no pod could have caused.
func (n *Nodes) failClusterOn(err error) error {
	if err != nil {
		n.Fail(err)
	}
	return err
}
