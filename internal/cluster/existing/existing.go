// Package existing connects to a cluster that the user already has.
package existing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	_ "k8s.io/client-go/plugin/pkg/client/auth"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const connectTimeout = 30 * time.Second

type existingCluster struct {
	config  *rest.Config
	version string
}

// Validate checks that the kubeconfig loads and has the context. It contacts nothing.
func Validate(opts cluster.Options) error {
	_, _, err := load(rulesFor(opts), opts.KubeContext)
	return err
}

// Start writes the name of the kubeconfig context to opts.Notices, and then connects to that context's cluster.
func Start(ctx context.Context, opts cluster.Options) (cluster.Cluster, error) {
	config, name, err := load(rulesFor(opts), opts.KubeContext)
	if err != nil {
		return nil, err
	}
	_, _ = fmt.Fprintf(opts.Notices, "Using the existing cluster of context %q, at %s.\n", name, config.Host)
	c, err := connect(ctx, config, name)
	if err == nil && opts.Version != "" && opts.Version != c.Info().Version {
		return nil, fmt.Errorf("the cluster of context %q has Kubernetes %s, not %s", name, c.Info().Version, opts.Version)
	}
	return c, err
}

func connect(ctx context.Context, config *rest.Config, contextName string) (cluster.Cluster, error) {
	found, err := serverVersion(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("the cluster of context %q does not answer: %w", contextName, err)
	}
	return &existingCluster{config: config, version: found}, nil
}

func rulesFor(opts cluster.Options) *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = opts.Kubeconfig
	rules.MigrationRules = nil // These rules would write to the user's home folder.
	return rules
}

// load returns the client configuration and the name of the wanted kubeconfig context, or of
// the current context if wanted is "".
func load(rules *clientcmd.ClientConfigLoadingRules, wanted string) (config *rest.Config, contextName string, err error) {
	kubeconfig, err := rules.Load()
	if err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	file := cmp.Or(rules.ExplicitPath, "the kubeconfig")
	contextName = cmp.Or(wanted, kubeconfig.CurrentContext)
	if contextName == "" {
		return nil, "", fmt.Errorf("%s has no current context; choose one with --kubeconfig and --kube-context", file)
	}
	if kubeconfig.Contexts[contextName] == nil {
		return nil, "", fmt.Errorf("%s has no context %q", file, contextName)
	}
	loader := clientcmd.NewNonInteractiveClientConfig(*kubeconfig, contextName, &clientcmd.ConfigOverrides{}, rules)
	config, err = loader.ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("%s, context %q: %w", file, contextName, err)
	}
	// The recorder lists every resource type; client-go's five requests a second would take minutes.
	config.QPS, config.Burst = 100, 300
	return config, contextName, nil
}

func serverVersion(ctx context.Context, config *rest.Config) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return "", err
	}
	body, err := client.RESTClient().Get().AbsPath("/version").Do(ctx).Raw()
	if err != nil {
		return "", err
	}
	var info version.Info
	if err := json.Unmarshal(body, &info); err != nil {
		return "", fmt.Errorf("reading its version: %w", err)
	}
	// This drops a vendor's suffix, such as -eks-1a2b, which a version range would treat as a pre-release.
	parsed, err := utilversion.ParseGeneric(info.GitVersion)
	if err != nil {
		return "", err
	}
	return parsed.String(), nil
}

func (c *existingCluster) Info() cluster.Info {
	capabilities := record.Capabilities{Known: true, ServiceNetwork: true}
	return cluster.Info{Type: cluster.Existing, Version: c.version, Capabilities: capabilities}
}

func (c *existingCluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

func (c *existingCluster) Audit(context.Context) (io.ReadCloser, error) {
	return nil, cluster.ErrNoAudit
}

func (c *existingCluster) LoadImage(_ context.Context, image string) ([]string, error) {
	return nil, fmt.Errorf("the image %s cannot be loaded into an existing cluster; "+
		"push it to a registry that the cluster can reach", image)
}

func (c *existingCluster) RunWorkloads(string, ...string) func() { return func() {} }

func (c *existingCluster) RunControllers(string) func() { return func() {} }

func (c *existingCluster) MayHaveImage(string) bool { return true }

func (*existingCluster) RefreshGarbageCollector(context.Context) error { return errors.ErrUnsupported }

func (c *existingCluster) DiskFull(ctx context.Context) bool {
	client, err := kubernetes.NewForConfig(c.config)
	if err != nil {
		return false
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	return err == nil && slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool {
		return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeDiskPressure && c.Status == corev1.ConditionTrue
		})
	})
}

func (c *existingCluster) Close() error { return nil }
