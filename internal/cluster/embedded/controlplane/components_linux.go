package controlplane

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/keyutil"

	"github.com/lifecycle/lifecycle/hack"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/binaries"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

//go:embed egress.yaml
var egressConfig []byte

// component is a Kubernetes program, and all that it gets.
type component struct {
	name  string
	flags []string
	// files appear in its working folder.
	files  map[string][]byte
	mounts []sandbox.Mount
	stdout io.Writer
	// until, if set, ends one that the cluster can do without.
	until context.Context
}

// uncached are the resources that a run lists most. A list from the watch cache
// waits 100 ms for it to prove that it is current; etcd answers at once.
var uncached = []string{
	"namespaces", "pods", "secrets", "configmaps", "services", "endpoints", "serviceaccounts",
	"persistentvolumeclaims", "persistentvolumes", "endpointslices.discovery.k8s.io", "jobs.batch",
	"deployments.apps", "replicasets.apps", "statefulsets.apps", "controllerrevisions.apps",
	"roles.rbac.authorization.k8s.io", "rolebindings.rbac.authorization.k8s.io",
}

func (p *Plane) startAPIServer() error {
	serving, servingErr := p.ca.server(append([]string{"127.0.0.1", "localhost", ServiceAddress.Addr().String()}, ServiceNames...)...)
	kubelet, kubeletErr := p.ca.client(kubeletClient)
	accountKey, accountErr := keyutil.MakeEllipticPrivateKeyPEM()
	frontCA, frontCAErr := newAuthority("front-proxy-ca")
	if err := errors.Join(servingErr, kubeletErr, accountErr, frontCAErr); err != nil {
		return err
	}
	front, err := frontCA.client("front-proxy-client")
	if err != nil {
		return err
	}
	p.accountKey = accountKey
	return p.run(component{
		name: binaries.APIServer,
		files: map[string][]byte{
			"ca.crt": p.ca.pem(), "server.crt": serving.cert, "server.key": serving.key,
			"kubelet.crt": kubelet.cert, "kubelet.key": kubelet.key, "accounts.key": accountKey,
			"front-ca.crt": frontCA.pem(), "front.crt": front.cert, "front.key": front.key,
			"audit.yaml": hack.AuditPolicy, "egress.yaml": egressConfig,
		},
		mounts: []sandbox.Mount{{Source: p.sockets.Name(), Target: "/run", ReadOnly: true}},
		stdout: p.options.Audit,
		flags: []string{
			"--etcd-servers=unix:///run/" + etcdSocket,
			"--egress-selector-config-file=egress.yaml",
			"--bind-address=" + apiAddress.Addr().String(),
			fmt.Sprint("--secure-port=", apiAddress.Port()),
			"--advertise-address=10.88.0.1",
			"--service-cluster-ip-range=10.96.0.0/16",
			"--tls-cert-file=server.crt", "--tls-private-key-file=server.key", "--client-ca-file=ca.crt",
			"--kubelet-client-certificate=kubelet.crt", "--kubelet-client-key=kubelet.key",
			"--kubelet-certificate-authority=ca.crt", "--kubelet-preferred-address-types=InternalIP",
			"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
			"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
			// Programs that serve an APIService look for these in extension-apiserver-authentication.
			"--requestheader-client-ca-file=front-ca.crt", "--requestheader-allowed-names=front-proxy-client",
			"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
			"--requestheader-extra-headers-prefix=X-Remote-Extra-",
			"--proxy-client-cert-file=front.crt", "--proxy-client-key-file=front.key",
			"--authorization-mode=RBAC",
			"--allow-privileged",
			"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
			// No controller would lift a new node's taint.
			"--disable-admission-plugins=TaintNodesByCondition",
			// Standard output is never rotated.
			"--audit-policy-file=audit.yaml", "--audit-log-path=-",
			// The only clients are ours, and throttling them would only slow the run.
			"--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0",
			"--watch-cache-sizes=" + strings.Join(uncached, "#0,") + "#0",
			"--profiling=false",
		},
	})
}

// idleControllers look after real machines, or what the embedded cluster has none of.
var idleControllers = []string{
	"nodelifecycle", "nodeipam", "ttl", "attachdetach", "horizontalpodautoscaling", "csrsigning", "csrapproving", "csrcleaner",
}

func (p *Plane) startControllerManager() error {
	flags := []string{
		"--controllers=*,-" + strings.Join(idleControllers, ",-"),
		// So the audit log names each controller, as on kind.
		"--use-service-account-credentials",
		"--service-account-private-key-file=accounts.key", "--root-ca-file=ca.crt",
		"--enable-hostpath-provisioner",
		// The volume controller retries a lost update only at this interval, by default 15 s.
		"--pvclaimbinder-sync-period=500ms",
		"--concurrent-gc-syncs=40",
	}
	for _, controller := range []string{"deployment", "replicaset", "statefulset", "job", "namespace"} {
		flags = append(flags, "--concurrent-"+controller+"-syncs=20")
	}
	return p.runClient(component{
		name:  binaries.ControllerManager,
		flags: flags,
		files: map[string][]byte{"accounts.key": p.accountKey},
		// It makes and erases host-path volumes where it runs.
		mounts: []sandbox.Mount{{Source: p.options.HostPaths, SubPath: "tmp", Target: "/tmp"}},
	})
}

// collectorTime is how long an added collector stays: until the usual one has had its next look.
const collectorTime = 40 * time.Second

// StartCollector starts a further garbage collector, in the place of the last such. The usual one looks
// for new CRDs only every 30 s, and no flag changes that; a new one knows them all. Two do no harm.
func (p *Plane) StartCollector() error {
	ctx, cancel := context.WithTimeout(context.Background(), collectorTime)
	if earlier := p.collector.Swap(&cancel); earlier != nil {
		(*earlier)()
	}
	return p.runClient(component{
		name: binaries.ControllerManager, files: map[string][]byte{}, until: ctx,
		flags: []string{"--controllers=garbagecollector", "--use-service-account-credentials"},
	})
}

func (p *Plane) startScheduler() error {
	return p.runClient(component{name: binaries.Scheduler, files: map[string][]byte{}})
}

// runClient runs a component that calls the API server under its usual name.
func (p *Plane) runClient(c component) error {
	config, err := p.Client("system:" + c.name)
	if err != nil {
		return err
	}
	config.Host = "https://" + apiAddress.String()
	if c.files["kubeconfig"], err = clientcmd.Write(Kubeconfig(config)); err != nil {
		return err
	}
	c.files["ca.crt"] = p.ca.pem()
	c.flags = append(c.flags, "--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=2000", "--kube-api-burst=4000")
	return p.run(c)
}

// run gives a component a sandbox too, since it acts on what a chart writes.
func (p *Plane) run(c component) error {
	dir := filepath.Join(p.options.Dir, fmt.Sprint(c.name, "-", p.started.Add(1)))
	image := filepath.Join(dir, "image")
	if err := sandbox.MakeDir(image); err != nil {
		return err
	}
	for name, content := range c.files {
		if err := os.WriteFile(filepath.Join(image, name), content, 0o644); err != nil {
			return err
		}
	}
	root, err := sandbox.NewRoot(image, filepath.Join(dir, "container"))
	if err != nil {
		return err
	}
	program := filepath.Join(p.options.Binaries, c.name)
	mounts := append(c.mounts, sandbox.Mount{Source: program, Target: "/" + c.name, ReadOnly: true})
	// conda-forge's builds start through the host's dynamic loader.
	for _, libraries := range []string{"/lib", "/lib64", "/usr/lib", "/usr/lib64"} {
		if _, err := os.Stat(libraries); err == nil {
			mounts = append(mounts, sandbox.Mount{Source: libraries, Target: libraries, ReadOnly: true})
		}
	}
	log := &tail{}
	process, err := sandbox.Start(sandbox.Spec{
		Command: sandbox.Command{
			Args: append([]string{"/" + c.name}, c.flags...),
			Env:  []string{"SSL_CERT_FILE=/ca.crt", "GOGC=200", "GOMEMLIMIT=1GiB"},
			UID:  1, GID: 1,
		},
		Root:    root,
		Network: p.network,
		Mounts:  mounts,
		Stdout:  c.stdout,
		Stderr:  log,
	})
	if err != nil {
		return fmt.Errorf("start %s: %w", program, err)
	}
	if c.until != nil {
		context.AfterFunc(c.until, func() { process.Signal(syscall.SIGKILL) })
		return nil
	}
	p.logs.Store(c.name, log)
	go func() {
		code := process.ExitCode()
		p.fail(fmt.Errorf("%s exited with status %d:\n%s", c.name, code, log))
	}()
	return nil
}

// tail keeps the end of a component's log, to explain its failure.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-2048):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.text))
}
