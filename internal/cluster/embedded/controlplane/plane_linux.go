// Package controlplane runs etcd, kube-apiserver, kube-controller-manager and
// kube-scheduler inside a sandbox supervisor. They end when the supervisor does.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/binaries"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

var (
	// ServiceAddress is the address of the Service "kubernetes", at which pods reach the API server.
	ServiceAddress = netip.MustParseAddrPort("10.96.0.1:443")
	// ServiceNames are the DNS names of that Service.
	ServiceNames = []string{"kubernetes.default.svc.cluster.local", "kubernetes.default.svc", "kubernetes.default", "kubernetes"}

	// apiAddress is where the API server listens. It is in the control plane's own network, so runs never compete for it.
	apiAddress = netip.MustParseAddrPort("127.0.0.1:6443")
)

const (
	etcdSocket        = "etcd.sock"
	egressSocket      = "egress.sock"
	kubeletClientUser = "kube-apiserver-kubelet-client"
	startTimeout      = 3 * time.Minute
)

// Options configure a control plane.
type Options struct {
	// Binaries is a folder that passes binaries.CheckDir.
	Binaries string
	// Dir is a new folder on the supervisor's tmpfs.
	Dir string
	// HostPaths is the folder that serves as the root directory of every node, for hostPath volumes.
	HostPaths string
	// FeatureGates go to each Kubernetes program.
	FeatureGates map[string]bool
	// Audit receives the API server's audit log.
	Audit io.Writer
	// Fail is called when etcd or one of the Kubernetes programs has stopped.
	Fail func(error)
}

// Plane is a running control plane.
type Plane struct {
	options Options
	ca      *certificateAuthority
	// serviceAccountKey signs ServiceAccount tokens.
	serviceAccountKey []byte
	// network is the private network that the components share.
	network *sandbox.Network
	// sockets is the open folder that holds etcdSocket and egressSocket.
	sockets *os.File
	// host is the API server's URL on the host's loopback interface.
	host string
	// client has an administrator's permissions.
	client kubernetes.Interface
	// logs maps a component's name to its *logTail.
	logs        sync.Map
	egressProxy egressProxy
	// dialPod is nil until the nodes have started.
	dialPod atomic.Pointer[PodDialer]
	// realServices holds the UID of each Service that was called while a real pod was behind it.
	realServices sync.Map
	// componentCount counts the components that were started, so that each gets a folder of its own.
	componentCount atomic.Int64
	// stopExtraCollector stops the garbage collector that StartExtraGarbageCollector started last.
	stopExtraCollector atomic.Pointer[context.CancelFunc]
}

// Start starts a control plane, and returns when the API server is ready. The controllers may still be starting;
// WaitForControllers waits for them.
func Start(ctx context.Context, o Options) (*Plane, error) {
	p := &Plane{options: o}
	if err := p.prepare(); err != nil {
		return nil, err
	}
	if err := p.serveEgress(); err != nil {
		return nil, err
	}
	if err := p.startEtcd(ctx); err != nil {
		return nil, err
	}
	if err := p.startAPIServer(); err != nil {
		return nil, err
	}
	err := p.waitUntilReady(ctx, binaries.APIServer, func(ctx context.Context) error {
		return p.client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(p.startControllerManager(), p.startScheduler()); err != nil {
		return nil, err
	}
	go p.finalizeEmptyNamespaces(ctx)
	return p, p.createStorageClass(ctx)
}

// prepare creates the CA, the network and the folder of sockets, and forwards a port of the host's loopback interface to
// the API server's address.
func (p *Plane) prepare() (err error) {
	if p.ca, err = newCertificateAuthority("kubernetes"); err != nil {
		return err
	}
	if p.network, err = sandbox.NewNetwork("control-plane"); err != nil {
		return err
	}
	sockets := filepath.Join(p.options.Dir, "sockets")
	if err := sandbox.MakeDir(sockets); err != nil {
		return err
	}
	if p.sockets, err = os.Open(sockets); err != nil {
		return err
	}
	loopback, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go sandbox.Forward(loopback, p.Dial)
	p.host = "https://" + loopback.Addr().String()
	config, err := p.ClientConfig("system:lifecycle", "system:masters")
	if err != nil {
		return err
	}
	p.client, err = kubernetes.NewForConfig(config)
	return err
}

// socketPath returns the path of a socket. It goes through a file descriptor, so that it stays within the limit of 107
// bytes for a socket's path however long Dir is.
func (p *Plane) socketPath(name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", p.sockets.Fd(), name)
}

func (p *Plane) fail(err error) { p.options.Fail(err) }

// Dial connects to the API server.
func (p *Plane) Dial() (net.Conn, error) { return p.network.Dial(apiAddress) }

// ClientConfig issues a certificate for a user, and returns a configuration that reaches the API server with it from the
// host.
func (p *Plane) ClientConfig(user string, groups ...string) (*rest.Config, error) {
	pair, err := p.ca.issueClientCert(user, groups...)
	return &rest.Config{
		Host:            p.host,
		TLSClientConfig: rest.TLSClientConfig{CAData: p.ca.pem(), CertData: pair.cert, KeyData: pair.key},
		ContentConfig:   rest.ContentConfig{ContentType: runtime.ContentTypeProtobuf},
		QPS:             -1,
	}, err
}

// Kubeconfig converts a result of ClientConfig to the form of a kubeconfig file.
func Kubeconfig(c *rest.Config) clientcmdapi.Config {
	const name = "lifecycle-embedded"
	return clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.Host, CertificateAuthorityData: c.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: c.CertData, ClientKeyData: c.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
}

// WaitForControllers returns when the controller manager has created what a pod needs, which is the default
// ServiceAccount and the CA's ConfigMap, and has aggregated the ClusterRoles that charts bind to.
func (p *Plane) WaitForControllers(ctx context.Context) error {
	return p.waitUntilReady(ctx, binaries.ControllerManager, func(ctx context.Context) error {
		core := p.client.CoreV1()
		if _, err := core.ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{}); err != nil {
			return err
		}
		if _, err := core.ConfigMaps(metav1.NamespaceDefault).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{}); err != nil {
			return err
		}
		// Each of these ClusterRoles aggregates the one before it, so it must end up with more rules.
		previousRules := 0
		for _, name := range []string{"view", "edit", "admin"} {
			role, err := p.client.RbacV1().ClusterRoles().Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			if len(role.Rules) <= previousRules {
				return fmt.Errorf("ClusterRole %s is not aggregated yet", name)
			}
			previousRules = len(role.Rules)
		}
		return nil
	})
}

// waitUntilReady polls until ready returns nil. After startTimeout it returns an error with the end of the component's
// log.
func (p *Plane) waitUntilReady(ctx context.Context, component string, ready func(context.Context) error) error {
	var lastErr error
	err := wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		lastErr = ready(ctx)
		return lastErr == nil, nil
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		log, _ := p.logs.Load(component)
		return fmt.Errorf("%s was not ready after %s: %w\n%s", component, startTimeout, lastErr, log)
	}
	return nil
}

// createStorageClass creates the default StorageClass, under the name that it has on kind. The controller manager's own
// hostPath provisioner serves its PVCs.
func (p *Plane) createStorageClass(ctx context.Context) error {
	_, err := p.client.StorageV1().StorageClasses().Create(ctx, &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "standard",
			Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		Provisioner:   "kubernetes.io/host-path",
		ReclaimPolicy: new(corev1.PersistentVolumeReclaimDelete),
	}, metav1.CreateOptions{})
	return err
}
