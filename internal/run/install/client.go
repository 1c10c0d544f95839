package install

import (
	"context"
	"fmt"
	"time"

	"helm.sh/helm/v3/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/lifecycle/lifecycle/internal/sys/interrupt"
)

// kubeconfig returns a kubeconfig for the target's proxy, so that Helm never reads the user's own.
func kubeconfig(t Target) *clientcmdapi.Config {
	const name = "lifecycle"
	return &clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: t.Config.Host, CertificateAuthorityData: t.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: t.Config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: t.ContextNamespace}},
		CurrentContext: name,
	}
}

// clientGetter gives Helm its clients, with discovery cached in memory.
type clientGetter struct {
	target    Target
	discovery discovery.CachedDiscoveryInterface
	mapper    refreshingMapper
}

func newClientGetter(t Target) (*clientGetter, error) {
	direct, err := discovery.NewDiscoveryClientForConfig(t.Config)
	if err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(direct)
	return &clientGetter{t, cached, refreshingMapper{restmapper.NewDeferredDiscoveryRESTMapper(cached)}}, nil
}

func (c *clientGetter) ToRESTConfig() (*rest.Config, error) {
	return rest.CopyConfig(c.target.Config), nil
}

func (c *clientGetter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return c.discovery, nil
}

func (c *clientGetter) ToRESTMapper() (meta.RESTMapper, error) { return c.mapper, nil }

func (c *clientGetter) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(*kubeconfig(c.target), nil)
}

// refreshingMapper repeats discovery for a kind that it does not know, as the Helm program does.
// The kind's CRD may have been created since.
type refreshingMapper struct {
	*restmapper.DeferredDiscoveryRESTMapper
}

func (m refreshingMapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	mapping, err := m.DeferredDiscoveryRESTMapper.RESTMapping(kind, versions...)
	if !meta.IsNoMatchError(err) {
		return mapping, err
	}
	m.Reset()
	return m.DeferredDiscoveryRESTMapper.RESTMapping(kind, versions...)
}

// pollInterval replaces Helm's interval of 2 s, which would take up most of the time of a short scenario.
const pollInterval = 100 * time.Millisecond

// pollingClient is Helm's client with waits that poll often and that end with a context. It must embed the
// concrete client, because Helm finds the methods for cascading and for waiting for a deletion by type assertions.
type pollingClient struct {
	*kube.Client
	ctx context.Context
}

func newPollingClient(ctx context.Context, helm *kube.Client, c *clientGetter) pollingClient {
	helm.Factory = newNoOpenAPIFactory(helm.Factory, c.discovery)
	return pollingClient{helm, ctx}
}

func (c pollingClient) Wait(resources kube.ResourceList, timeout time.Duration) error {
	clientset, err := c.Factory.KubernetesClientSet()
	if err != nil {
		return err
	}
	checker := kube.NewReadyChecker(clientset, nil, kube.PausedAsReady(true))
	return c.poll(resources, timeout, "ready", checker.IsReady)
}

func (c pollingClient) WaitForDelete(resources kube.ResourceList, timeout time.Duration) error {
	return c.poll(resources, timeout, "gone", func(_ context.Context, info *resource.Info) (bool, error) {
		err := info.Get()
		if apierrors.IsNotFound(err) {
			return true, nil
		}
		return false, err
	})
}

func (c pollingClient) WatchUntilReady(resources kube.ResourceList, timeout time.Duration) error {
	_, err := interrupt.Await(c.ctx, func() (none struct{}, _ error) { return none, c.Client.WatchUntilReady(resources, timeout) })
	return err
}

// poll waits until each resource in turn has been seen to be in a state.
func (c pollingClient) poll(
	resources kube.ResourceList, timeout time.Duration, state string, isInState func(context.Context, *resource.Info) (bool, error),
) error {
	err := wait.PollUntilContextTimeout(c.ctx, pollInterval, timeout, true, func(ctx context.Context) (bool, error) {
		for ; len(resources) > 0; resources = resources[1:] {
			ok, err := isInState(ctx, resources[0])
			if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
				return false, err
			}
			if !ok {
				return false, nil
			}
		}
		return true, nil
	})
	switch {
	case err != nil && c.ctx.Err() != nil:
		return context.Cause(c.ctx)
	case wait.Interrupted(err):
		late := resources[0]
		return fmt.Errorf("timed out after %s waiting for %s/%s to be %s",
			timeout, late.Mapping.GroupVersionKind.Kind, late.Name, state)
	}
	return err
}
