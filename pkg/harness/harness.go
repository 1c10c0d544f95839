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
	// Kubeconfig and KubeContext select the existing cluster.
	Kubeconfig  string
	KubeContext string
	// PullNever keeps the cluster from contacting any image registry.
	PullNever bool
	// Keep makes Close leave the cluster up, with what the scenarios left on it.
	Keep bool
	// HelmBinary is a Helm 3 or 4 program to use in place of the SDK.
	HelmBinary string
	// HelmVersion is "3" or "4", for the SDK that is built in. Empty means 3.
	HelmVersion string
	// Timeout bounds each wait of the installer, as in Helm. Zero means 5 minutes.
	Timeout time.Duration
	// Parallel bounds the lifecycles that run at once, those of probes too.
	// Zero means what the cluster and the machine can bear.
	Parallel int

	// Notices takes lines for the user, and Debug takes the details. Either may be nil.
	Notices io.Writer
	Debug   io.Writer
	// Progress, if set, is called as each phase begins, from any goroutine.
	Progress func(scenario string, probe record.Probe, phase record.PhaseName)
	// Waiting, if set, is called with what a wait of more than a few seconds is for, from any goroutine.
	Waiting func(scenario, what string)
}

// Harness runs scenarios on a cluster, and on further embedded ones where they would otherwise wait.
// It is safe for concurrent use.
type Harness struct{ runner *run.Runner }

// New returns a harness. It starts nothing; an error means bad options.
func New(o Options) (*Harness, error) {
	runner, err := run.New(run.Options{
		HelmBinary:  o.HelmBinary,
		HelmVersion: o.HelmVersion,
		Timeout:     o.Timeout,
		Parallel:    o.Parallel,
		Progress:    o.Progress,
		Waiting:     o.Waiting,
		Cluster: cluster.Options{
			Type:        o.Cluster,
			Version:     o.KubernetesVersion,
			NodeImage:   o.NodeImage,
			BinaryDir:   o.KubernetesBinaries,
			Kubeconfig:  o.Kubeconfig,
			KubeContext: o.KubeContext,
			PullNever:   o.PullNever,
			Keep:        o.Keep,
			Notices:     o.Notices,
			Debug:       o.Debug,
		},
	})
	if err != nil {
		return nil, err
	}
	return &Harness{runner}, nil
}

// Plan is a scenario whose charts and manifests have been read.
type Plan struct {
	// BeforeUninstall, if set, is called after "afterInstall" in the ordinary
	// lifecycle. What it creates through the config must be gone after the
	// uninstall, like an "afterInstall" object. An error makes the run inconclusive.
	BeforeUninstall func(ctx context.Context, live Live) error

	plan *plan.Plan
}

// Live tells a test how to reach the installed release.
type Live struct {
	Config    *rest.Config
	Release   string
	Namespace string
}

// ErrUnreachable marks an error of Plan that is caused by the network, and not by the input.
var ErrUnreachable = plan.ErrUnreachable

// Plan reads and pre-renders all that a scenario installs, with no cluster.
// Its error names the file, the line and the cause.
func (h *Harness) Plan(ctx context.Context, s *scenario.Scenario) (*Plan, error) {
	p, err := h.runner.Plan(ctx, s)
	if err != nil {
		return nil, err
	}
	return &Plan{plan: p}, nil
}

// Start starts the cluster and the recorder.
func (h *Harness) Start(ctx context.Context) error { return h.runner.Start(ctx) }

// Config returns an administrator's credentials for the started cluster, or nil.
// A cluster that a scenario has damaged is replaced, so ask again after each Run.
// From the first call on, all scenarios run on that cluster.
func (h *Harness) Config() *rest.Config { return h.runner.Config() }

// Run records a plan's lifecycles on the started cluster. Calls may overlap: a
// scenario that needs the cluster to itself waits for its turn. A failure of
// the cluster is a blocking gap in the recording. An error means that ctx ended,
// that the harness was closed, or that the input turned out to be bad.
func (h *Harness) Run(ctx context.Context, p *Plan) (*record.Recording, error) {
	copied := *p.plan // one plan may be run several times at once
	if p.BeforeUninstall != nil {
		copied.BeforeUninstall = func(ctx context.Context, live plan.Live) error { return p.BeforeUninstall(ctx, Live(live)) }
	}
	return h.runner.Run(ctx, &copied)
}

// Close ends the runs under way. It removes a throwaway cluster. On an existing
// one each run has cleaned up after itself, and the error says what could not be removed.
func (h *Harness) Close() error { return h.runner.Close() }
