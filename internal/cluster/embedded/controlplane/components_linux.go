package controlplane

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/client-go/util/keyutil"

	"github.com/lifecycle/lifecycle/hack"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/binaries"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

// egressConfig makes the API server send all its outgoing connections to egressSocket.
//
//go:embed egress.yaml
var egressConfig []byte

// uncachedResources bypass the API server's watch cache. They are the resources that a run lists most. A list from the
// watch cache waits 100 ms for the cache to prove that it is current, while etcd answers at once.
var uncachedResources = []string{
	"namespaces", "pods", "secrets", "configmaps", "services", "endpoints", "serviceaccounts",
	"persistentvolumeclaims", "persistentvolumes", "endpointslices.discovery.k8s.io", "jobs.batch",
	"deployments.apps", "replicasets.apps", "statefulsets.apps", "controllerrevisions.apps",
	"roles.rbac.authorization.k8s.io", "rolebindings.rbac.authorization.k8s.io", "clusterrolebindings.rbac.authorization.k8s.io",
}

func (p *Plane) startAPIServer() error {
	hosts := append([]string{"127.0.0.1", "localhost", ServiceAddress.Addr().String()}, ServiceNames...)
	serving, servingErr := p.ca.issueServerCert(hosts...)
	kubelet, kubeletErr := p.ca.issueClientCert(kubeletClientUser)
	serviceAccountKey, keyErr := keyutil.MakeEllipticPrivateKeyPEM()
	frontCA, frontCAErr := newCertificateAuthority("front-proxy-ca")
	if err := errors.Join(servingErr, kubeletErr, keyErr, frontCAErr); err != nil {
		return err
	}
	front, err := frontCA.issueClientCert("front-proxy-client")
	if err != nil {
		return err
	}
	p.serviceAccountKey = serviceAccountKey
	return p.startComponent(component{
		name: binaries.APIServer,
		files: map[string][]byte{
			"ca.crt":       p.ca.pem(),
			"server.crt":   serving.cert,
			"server.key":   serving.key,
			"kubelet.crt":  kubelet.cert,
			"kubelet.key":  kubelet.key,
			"accounts.key": serviceAccountKey,
			"front-ca.crt": frontCA.pem(),
			"front.crt":    front.cert,
			"front.key":    front.key,
			"audit.yaml":   hack.AuditPolicy,
			"egress.yaml":  egressConfig,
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
			// The controller that would remove a new node's not-ready taint is disabled.
			"--disable-admission-plugins=TaintNodesByCondition",
			// The audit log goes to standard output, so it is never rotated.
			"--audit-policy-file=audit.yaml", "--audit-log-path=-",
			// The only clients are ours, and throttling them would only slow the run.
			"--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0",
			"--watch-cache-sizes=" + strings.Join(uncachedResources, "#0,") + "#0",
			"--profiling=false",
		},
	})
}

// disabledControllers manage real machines, or things that the embedded cluster does not have.
var disabledControllers = []string{
	"nodelifecycle", "nodeipam", "ttl", "attachdetach", "horizontalpodautoscaling", "csrsigning", "csrapproving", "csrcleaner",
}

func (p *Plane) startControllerManager() error {
	flags := []string{
		"--controllers=*,-" + strings.Join(disabledControllers, ",-"),
		// With this flag the audit log names each controller as the user, as it does on kind.
		"--use-service-account-credentials",
		"--service-account-private-key-file=accounts.key", "--root-ca-file=ca.crt",
		"--enable-hostpath-provisioner",
		// The PersistentVolume controller retries a failed update only at this interval, which is 15 s by default.
		"--pvclaimbinder-sync-period=500ms",
		"--concurrent-gc-syncs=40",
	}
	for _, controller := range []string{"deployment", "replicaset", "statefulset", "job", "namespace"} {
		flags = append(flags, "--concurrent-"+controller+"-syncs=20")
	}
	return p.startAsAPIClient(component{
		name:  binaries.ControllerManager,
		flags: flags,
		files: map[string][]byte{"accounts.key": p.serviceAccountKey},
		// Its provisioner creates and deletes hostPath volumes under its own /tmp, which must therefore be the nodes' /tmp.
		mounts: []sandbox.Mount{{Source: p.options.HostPaths, SubPath: "tmp", Target: "/tmp"}},
	})
}

// extraCollectorLifetime is how long an extra garbage collector runs. By then the regular one has discovered new CRDs.
const extraCollectorLifetime = 40 * time.Second

// StartExtraGarbageCollector starts a second garbage collector for a short time, and stops the previous extra one. The
// regular garbage collector discovers new CRDs only every 30 s, and no flag changes that, but a new one knows all CRDs
// from its start. Running two at once does no harm.
func (p *Plane) StartExtraGarbageCollector() error {
	ctx, cancel := context.WithTimeout(context.Background(), extraCollectorLifetime)
	if stopPrevious := p.stopExtraCollector.Swap(&cancel); stopPrevious != nil {
		(*stopPrevious)()
	}
	return p.startAsAPIClient(component{
		name:     binaries.ControllerManager,
		files:    map[string][]byte{},
		lifetime: ctx,
		flags:    []string{"--controllers=garbagecollector", "--use-service-account-credentials"},
	})
}

func (p *Plane) startScheduler() error {
	return p.startAsAPIClient(component{name: binaries.Scheduler, files: map[string][]byte{}})
}
