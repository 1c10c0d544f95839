// Package harness installs and uninstalls scenarios on a cluster and records
// what happens. It judges nothing; see package assert.
package harness

import (
	"context"
	"errors"
	"io"
	"time"

	"k8s.io/client-go/rest"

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
	// Timeout bounds each wait of the installer, as in Helm. Zero means 5 minutes.
	Timeout time.Duration

	// Notices takes lines for the user, and Debug takes the details. Either may be nil.
	Notices io.Writer
	Debug   io.Writer
	// Progress, if set, is told of each phase as it begins, from any goroutine.
	Progress func(scenario string, probe record.Probe, phase record.PhaseName)
}

// Harness runs scenarios on one cluster. It is safe for concurrent use.
type Harness struct{ options Options }

// New returns a harness. It starts nothing; an error means bad options.
func New(options Options) (*Harness, error) { return &Harness{options}, nil }

// Plan is a scenario whose charts and manifests have been read.
type Plan struct {
	// BeforeUninstall, if set, is called after "afterInstall" in the ordinary
	// lifecycle. What it creates through the config must be gone after the
	// uninstall, like an "afterInstall" object. An error makes the run inconclusive.
	BeforeUninstall func(ctx context.Context, live Live) error
}

// Live is the way to an installed release.
type Live struct {
	Config    *rest.Config
	Release   string
	Namespace string
}

// ErrUnreachable marks an error of Plan that is the network's, not the input's.
var ErrUnreachable = errors.New("cannot be reached")

// Plan reads and pre-renders all that a scenario installs, with no cluster.
// Its error names the file, the line and the cause.
func (h *Harness) Plan(ctx context.Context, s *scenario.Scenario) (*Plan, error) {
	return nil, errors.ErrUnsupported
}

// Start starts the cluster and the recorder.
func (h *Harness) Start(ctx context.Context) error { return errors.ErrUnsupported }

// Config returns an administrator's credentials for the started cluster.
func (h *Harness) Config() *rest.Config { return nil }

// Run records a plan's lifecycles on the started cluster. Calls may overlap: a
// scenario that needs the cluster to itself waits for its turn. A failure of
// the cluster is a blocking gap in the recording. An error means that ctx ended,
// or that the input turned out to be bad.
func (h *Harness) Run(ctx context.Context, plan *Plan) (*record.Recording, error) {
	return nil, errors.ErrUnsupported
}

// Close removes the cluster, or on an existing one all that the runs created.
func (h *Harness) Close() error { return nil }
