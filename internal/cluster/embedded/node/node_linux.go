// Package node does the kubelet's work for the embedded cluster, inside a
// sandbox supervisor. Hooks and Jobs really run; other pods are simulated
// unless RunWorkloads says otherwise.
package node

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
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

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/controlplane"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/images"
)

// addresses has three nodes, for charts that spread their replicas.
var addresses = map[string]string{"lifecycle-1": "10.88.0.11", "lifecycle-2": "10.88.0.12", "lifecycle-3": "10.88.0.13"}

const kubeletPort = 10250

// capacity is beyond what any chart requests: a simulated pod uses nothing.
var capacity = corev1.ResourceList{
	corev1.ResourceCPU:              resource.MustParse("1000"),
	corev1.ResourceMemory:           resource.MustParse("4Ti"),
	corev1.ResourceEphemeralStorage: resource.MustParse("100Ti"),
	corev1.ResourcePods:             resource.MustParse("10000"),
}

// Options are what the nodes need.
type Options struct {
	Plane   *controlplane.Plane
	Version string
	Images  *images.Store
	// PullNever replaces the images that are not at hand, and contacts no registry.
	PullNever bool
	// Dir is in the supervisor's memory, and LogDir on disk.
	Dir, LogDir string
	// HostPaths is the folder that stands for the root of every node.
	HostPaths string
	// Fail ends the cluster. It is for what goes wrong with the machine or the
	// sandbox, which in a pod's status would pass for the chart's fault.
	Fail func(error)
}

// Nodes runs the pods of all the nodes.
type Nodes struct {
	Options
	ctx    context.Context
	client kubernetes.Interface
	events record.EventRecorder

	mu        sync.Mutex
	pods      map[types.UID]*pod
	workloads map[wish]int
	lastIP    netip.Addr
}

// Start registers the nodes, and runs their pods until ctx ends.
func Start(ctx context.Context, o Options) (*Nodes, error) {
	config, err := o.Plane.ClientConfig("system:node:lifecycle", "system:nodes", "system:masters")
	if err != nil {
		return nil, err
	}
	config.UserAgent = "kubelet/v" + o.Version + " lifecycle"
	n := &Nodes{
		Options: o, ctx: ctx,
		pods: map[types.UID]*pod{}, workloads: map[wish]int{}, lastIP: netip.MustParseAddr("10.244.0.1"),
	}
	if n.client, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: n.client.CoreV1().Events("")})
	n.events = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "kubelet"})

	for name, address := range addresses {
		if err := o.Plane.ServeKubelet(net.JoinHostPort(address, fmt.Sprint(kubeletPort)), n.api()); err != nil {
			return nil, err
		}
		if _, err := n.client.CoreV1().Nodes().Create(ctx, n.describe(name, address), metav1.CreateOptions{}); err != nil {
			return nil, fmt.Errorf("register the node %s: %w", name, err)
		}
	}
	informer := coreinformers.NewFilteredPodInformer(n.client, "", 0, nil, func(o *metav1.ListOptions) { o.FieldSelector = "spec.nodeName!=" })
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: n.changed,
		UpdateFunc: func(old, current any) {
			// After a gap in the watch, a pod of the same name may be another.
			if old.(*corev1.Pod).UID != current.(*corev1.Pod).UID {
				n.removed(old)
			}
			n.changed(current)
		},
		DeleteFunc: n.removed,
	}); err != nil {
		return nil, err
	}
	go informer.RunWithContext(ctx)
	return n, nil
}

func (n *Nodes) describe(name, address string) *corev1.Node {
	now := metav1.Now()
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelTopologyZone: name, corev1.LabelTopologyRegion: "lifecycle",
			corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH,
			"beta.kubernetes.io/os": "linux", "beta.kubernetes.io/arch": runtime.GOARCH,
			// kind's one node has it, so what selects it must schedule here too.
			"node-role.kubernetes.io/control-plane": "",
		}},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}, {Type: corev1.NodeHostName, Address: name}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: kubeletPort}},
			NodeInfo:        corev1.NodeSystemInfo{KubeletVersion: "v" + n.Version, OperatingSystem: "linux", Architecture: runtime.GOARCH},
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: now, LastTransitionTime: now,
			}},
		},
	}
}

// RunWorkloads changes the number of callers who want the long-running pods of
// a namespace ("" for any) to really run, or those with some images. It counts for pods that start later.
func (n *Nodes) RunWorkloads(namespace string, images []string, by int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, image := range images {
		n.workloads[wish{namespace, cluster.CanonicalImage(image)}] += by
	}
	if len(images) == 0 {
		n.workloads[wish{namespace, ""}] += by
	}
}

// wish is for the pods of a namespace that have an image. Either may be empty, for any.
type wish struct{ namespace, image string }

func (n *Nodes) wanted(pod *corev1.Pod) bool {
	return slices.ContainsFunc([]string{"", pod.Namespace}, func(namespace string) bool {
		return n.workloads[wish{namespace, ""}] > 0 || slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
			return n.workloads[wish{namespace, cluster.CanonicalImage(c.Image)}] > 0
		})
	})
}

func (n *Nodes) changed(object any) {
	current := object.(*corev1.Pod)
	if addresses[current.Spec.NodeName] == "" {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.pods[current.UID]
	if p == nil {
		n.lastIP = n.lastIP.Next()
		p = newPod(n, current, n.lastIP, isFinite(current) || n.wanted(current))
		n.pods[current.UID] = p
		defer func() { go p.run() }()
	}
	if grace := current.DeletionGracePeriodSeconds; grace != nil {
		p.delete(*grace)
	}
}

func (n *Nodes) removed(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	uid := object.(*corev1.Pod).UID
	n.mu.Lock()
	defer n.mu.Unlock()
	if p := n.pods[uid]; p != nil {
		delete(n.pods, uid)
		p.delete(0)
		close(p.removed)
	}
}

// isFinite reports whether a pod is meant to finish. A Job's pod never restarts always.
func isFinite(p *corev1.Pod) bool {
	return p.Spec.RestartPolicy != corev1.RestartPolicyAlways || p.Annotations["helm.sh/hook"] != ""
}

// machine is what a container without limits is told that it may use. Programs size themselves by it.
func machine() corev1.ResourceList {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // It fails only for a bad pointer.
	return corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(int64(runtime.NumCPU()), resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(int64(info.Totalram)*int64(info.Unit), resource.BinarySI),
		corev1.ResourceEphemeralStorage: capacity[corev1.ResourceEphemeralStorage],
	}
}

// ownFault ends the cluster for an error that no pod could have caused, and passes it on.
func (n *Nodes) ownFault(err error) error {
	if err != nil {
		n.Fail(err)
	}
	return err
}
