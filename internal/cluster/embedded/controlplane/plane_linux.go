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
	// ServiceAddress is where pods expect the API server.
	ServiceAddress = netip.MustParseAddrPort("10.96.0.1:443")
	// ServiceNames are the names of ServiceAddress.
	ServiceNames = []string{"kubernetes.default.svc.cluster.local", "kubernetes.default.svc", "kubernetes.default", "kubernetes"}

	// apiAddress is in the control plane's own network, so runs never compete for it.
	apiAddress = netip.MustParseAddrPort("127.0.0.1:6443")
)

const (
	etcdSocket    = "etcd.sock"
	egressSocket  = "egress.sock"
	kubeletClient = "kube-apiserver-kubelet-client"
	startTimeout  = 3 * time.Minute
)

// Options say where a control plane's parts are.
type Options struct {
	// Binaries is a folder that passes binaries.CheckDir.
	Binaries string
	// Dir is a new folder in the supervisor's memory.
	Dir string
	// HostPaths is the folder that stands for the root of every node.
	HostPaths string
	// Audit takes the audit log.
	Audit io.Writer
	// Fail is called when a component ends.
	Fail func(error)
}

// Plane is a running control plane.
type Plane struct {
	options    Options
	ca         *authority
	accountKey []byte
	network    *sandbox.Network
	sockets    *os.File
	host       string
	client     kubernetes.Interface
	logs       sync.Map
	egress     egress
	// started counts the components, and collector ends the last one that StartCollector added.
	started   atomic.Int64
	collector atomic.Pointer[context.CancelFunc]
}

// Start returns when the API server is ready. The controllers start meanwhile; see WaitForControllers.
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
	err := p.await(ctx, binaries.APIServer, func(ctx context.Context) error {
		return p.client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(p.startControllerManager(), p.startScheduler()); err != nil {
		return nil, err
	}
	go p.releaseNamespaces(ctx)
	return p, p.createStorageClass(ctx)
}

func (p *Plane) prepare() (err error) {
	if p.ca, err = newAuthority("kubernetes"); err != nil {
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
	config, err := p.Client("system:lifecycle", "system:masters")
	if err != nil {
		return err
	}
	p.client, err = kubernetes.NewForConfig(config)
	return err
}

// socketPath is short whatever Dir is, since a socket's path may have only 107 bytes.
func (p *Plane) socketPath(name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", p.sockets.Fd(), name)
}

func (p *Plane) fail(err error) { p.options.Fail(err) }

// Dial connects to the API server.
func (p *Plane) Dial() (net.Conn, error) { return p.network.Dial(apiAddress) }

// Client returns fresh credentials for the API server on the host's loopback interface.
func (p *Plane) Client(user string, groups ...string) (*rest.Config, error) {
	pair, err := p.ca.client(user, groups...)
	return &rest.Config{
		Host:            p.host,
		TLSClientConfig: rest.TLSClientConfig{CAData: p.ca.pem(), CertData: pair.cert, KeyData: pair.key},
		ContentConfig:   rest.ContentConfig{ContentType: runtime.ContentTypeProtobuf},
		QPS:             -1,
	}, err
}

// Kubeconfig is the file form of what Client returns.
func Kubeconfig(c *rest.Config) clientcmdapi.Config {
	const name = "lifecycle-embedded"
	return clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.Host, CertificateAuthorityData: c.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: c.CertData, ClientKeyData: c.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
}

// WaitForControllers returns when the controller manager has made what a pod
// needs, and has filled the roles that charts bind to.
func (p *Plane) WaitForControllers(ctx context.Context) error {
	return p.await(ctx, binaries.ControllerManager, func(ctx context.Context) error {
		if _, err := p.client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{}); err != nil {
			return err
		}
		if _, err := p.client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{}); err != nil {
			return err
		}
		// Each of these takes in the one before it.
		rules := 0
		for _, name := range []string{"view", "edit", "admin"} {
			role, err := p.client.RbacV1().ClusterRoles().Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			if len(role.Rules) <= rules {
				return fmt.Errorf("ClusterRole %s is not aggregated yet", name)
			}
			rules = len(role.Rules)
		}
		return nil
	})
}

func (p *Plane) await(ctx context.Context, component string, ready func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		last = ready(ctx)
		return last == nil, nil
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		log, _ := p.logs.Load(component)
		return fmt.Errorf("%s was not ready after %s: %w\n%s", component, startTimeout, last, log)
	}
	return nil
}

// createStorageClass has the controller manager's own provisioner serve claims, under kind's name for the class.
func (p *Plane) createStorageClass(ctx context.Context) error {
	_, err := p.client.StorageV1().StorageClasses().Create(ctx, &storagev1.StorageClass{
		ObjectMeta:    metav1.ObjectMeta{Name: "standard", Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}},
		Provisioner:   "kubernetes.io/host-path",
		ReclaimPolicy: new(corev1.PersistentVolumeReclaimDelete),
	}, metav1.CreateOptions{})
	return err
}
