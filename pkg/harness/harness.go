// Package harness installs and uninstalls scenarios on a cluster and records
// what happens. It judges nothing; see package assert.
package harness

import (
	"context"
	"io"
	"time"

	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/pkg/record"
	"github.com/lifecycle/lifecycle/pkg/scenario"
)

// Options configure a Harness. The zero value is what "lifecycle run" does with no flags.
type Options struct {
	// Cluster is "auto", "kind", "embedded" or "existing".
	Cluster           string
	KubernetesVersion string
	NodeImage         string
	// KubernetesBinaries is a folder with the embedded cluster's programs.
	KubernetesBinaries string
	// FeatureGates turn features of Kubernetes on or off, on kind and embedded.
	FeatureGates map[string]bool
	// Kubeconfig and KubeContext select the existing cluster.
	Kubeconfig  string
	KubeContext string
	// PullNever keeps the cluster from contacting any image registry.
	PullNever bool
	// Keep makes Close leave the cluster up, with what the scenarios left on it.
	Keep bool
	// HelmBinary is a Helm 3 or 4 program to use in place of the SDK.
	HelmBinary string
	// HelmVersion is "3" or "4", and selects the built-in Helm SDK. Empty means 3.
	HelmVersion string
	// Timeout bounds each wait of the installer, as in Helm. Zero means 5 minutes.
	Timeout time.Duration
	// Parallel limits how many lifecycles (one install and uninstall each) run at once, including those of probes. With zero,
	// the limit is chosen from the type of cluster and the machine's CPUs.
	Parallel int

	// Notices receives messages for the user, and Debug receives the logs that --verbose shows. Either may be nil.
	Notices io.Writer
	Debug   io.Writer
	// Progress, if set, is called as each phase begins, from any goroutine.
	Progress func(scenario string, probe record.Probe, phase record.PhaseName)
	// Waiting, if set, is called when a scenario has waited for more than a few seconds, with a description of what it is
	// waiting for. It may be called from any goroutine.
	Waiting func(scenario, what string)
}

// Harness runs scenarios on a cluster. With the embedded cluster, it starts additional clusters when scenarios would otherwise
// wait for each other. It is safe for concurrent use.
type Harness struct{ runner *run.Runner }

// New returns a harness. It does not start a cluster. It returns an error only if the options are invalid.
func New(o Options) (*Harness, error) {
	runner, err := run.New(run.Options{
		HelmBinary:  o.HelmBinary,
		HelmVersion: o.HelmVersion,
		Timeout:     o.Timeout,
		Parallel:    o.Parallel,
		Progress:    o.Progress,
		Waiting:     o.Waiting,
		Cluster: cluster.Options{
			Type:         o.Cluster,
			Version:      o.KubernetesVersion,
			NodeImage:    o.NodeImage,
			BinaryDir:    o.KubernetesBinaries,
			FeatureGates: o.FeatureGates,
			Kubeconfig:   o.Kubeconfig,
			KubeContext:  o.KubeContext,
			PullNever:    o.PullNever || download.Offline(),
			Keep:         o.Keep,
			Notices:      o.Notices,
			Debug:        o.Debug,
		},
	})
	if err != nil {
		return nil, err
	}
	return &Harness{runner}, nil
}

// Plan is a scenario whose charts and manifests have been read.
type Plan struct {
	// BeforeUninstall, if set, is called after the scenario's "afterInstall" steps, but not in the additional lifecycles of
	// probes. An object that it creates through live.Config must be gone after the uninstall, like one that "afterInstall"
	// creates. An error makes the verdict inconclusive.
	BeforeUninstall func(ctx context.Context, live Live) error

	// RenderFaults, if set, judges the render of one of a recording's variants. The harness then renders again with fewer
	// values, until it has the fewest that show each fault. Set it to assert.RenderFaults.
	RenderFaults func(*record.Recording, record.Variant) []record.RenderFault

	plan *plan.Plan
}

// Live tells a test how to reach the installed release.
type Live struct {
	Config    *rest.Config
	Release   string
	Namespace string
}

// ErrUnreachable is wrapped by an error of Plan that the network caused, and not the input.
var ErrUnreachable = plan.ErrUnreachable

// Plan reads and renders the charts and manifests that a scenario installs, without a cluster. Its error
// names the file, the line and the cause.
func (h *Harness) Plan(ctx context.Context, s *scenario.Scenario) (*Plan, error) {
	p, err := h.runner.Plan(ctx, s)
	if err != nil {
		return nil, err
	}
	return &Plan{plan: p}, nil
}

// Start starts the cluster and the recorder.
func (h *Harness) Start(ctx context.Context) error { return h.runner.Start(ctx) }

// Config returns an administrator's credentials for the started cluster, or nil. A cluster that a scenario has
// damaged is replaced, so call Config again after each Run. Once Config has been called, all scenarios run on that
// one cluster, and none on an additional one.
func (h *Harness) Config() *rest.Config { return h.runner.Config() }

// Run installs and uninstalls a plan on the started cluster, runs its probes, and returns the recording. Calls may overlap:
// a scenario that needs the cluster to itself waits for its turn. A failure of the cluster is not returned as an error: the
// recording gets a gap that makes the verdict inconclusive. An error means that ctx ended, that the harness was closed, or
// that the input turned out to be bad.
func (h *Harness) Run(ctx context.Context, p *Plan) (*record.Recording, error) {
	copied := *p.plan // one plan may be run several times at once
	copied.RenderFaults = p.RenderFaults
	if p.BeforeUninstall != nil {
		copied.BeforeUninstall = func(ctx context.Context, live plan.Live) error { return p.BeforeUninstall(ctx, Live(live)) }
	}
	return h.runner.Run(ctx, &copied)
}

// Close cancels the calls of Run that are in progress, and removes a kind or embedded cluster. On an existing cluster, each Run
// has already deleted its objects, and Close returns an error that names any that could not be deleted.
func (h *Harness) Close() error { return h.runner.Close() }
