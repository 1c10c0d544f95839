// Package harness installs and uninstalls scenarios on a cluster and records
// what happens. It judges nothing; see package assert.
package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/provide"
	"github.com/lifecycle/lifecycle/internal/install"
	"github.com/lifecycle/lifecycle/internal/proxy"
	"github.com/lifecycle/lifecycle/internal/redact"
	"github.com/lifecycle/lifecycle/pkg/record"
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
type Harness struct {
	options Options
	// program is nil where the SDK installs.
	program *install.Program
	// turns lets lifecycles share the cluster, or take all of it.
	turns *semaphore.Weighted

	// runs counts the calls of Run under way.
	runs sync.WaitGroup

	mu    sync.Mutex
	stage *stage
	// open lasts from Start until Close is called.
	open context.Context
	shut context.CancelFunc
}

var errNotStarted = errors.New("the harness is not started, or was closed")

// New returns a harness. It starts nothing; an error means bad options.
func New(options Options) (*Harness, error) {
	if options.Timeout < 0 {
		return nil, fmt.Errorf("--timeout %s: it must be positive", options.Timeout)
	}
	options.Timeout = cmp.Or(options.Timeout, 5*time.Minute)
	options.Notices, options.Debug = cmp.Or(options.Notices, io.Discard), cmp.Or(options.Debug, io.Discard)
	h := &Harness{options: options, turns: semaphore.NewWeighted(wholeCluster)}
	if err := provide.Validate(h.clusterOptions()); err != nil {
		return nil, err
	}
	if options.HelmBinary != "" {
		var err error
		if h.program, err = install.FindProgram(options.HelmBinary); err != nil {
			return nil, err
		}
	}
	return h, nil
}

func (h *Harness) clusterOptions() cluster.Options {
	o := h.options
	return cluster.Options{
		Type: o.Cluster, Version: o.KubernetesVersion, NodeImage: o.NodeImage, BinaryDir: o.KubernetesBinaries,
		Kubeconfig: o.Kubeconfig, KubeContext: o.KubeContext, PullNever: o.PullNever, Keep: o.Keep,
		Notices: o.Notices, Debug: o.Debug,
	}
}

// Start starts the cluster and the recorder.
func (h *Harness) Start(ctx context.Context) (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stage != nil {
		return errors.New("the harness is already started")
	}
	go proxy.Prepare()
	if h.stage, err = startStage(ctx, h.clusterOptions()); err != nil {
		return err
	}
	h.open, h.shut = context.WithCancel(context.Background())
	return nil
}

func (h *Harness) current() *stage {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.stage
}

// Config returns an administrator's credentials for the started cluster, or nil.
// A cluster that a scenario has damaged is replaced, so ask again after each Run.
func (h *Harness) Config() *rest.Config {
	if s := h.current(); s != nil {
		return s.cluster.Config()
	}
	return nil
}

// Run records a plan's lifecycles on the started cluster. Calls may overlap: a
// scenario that needs the cluster to itself waits for its turn. A failure of
// the cluster is a blocking gap in the recording. An error means that ctx ended,
// that the harness was closed, or that the input turned out to be bad.
func (h *Harness) Run(ctx context.Context, plan *Plan) (*record.Recording, error) {
	ctx, leave, err := h.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	s := h.current()
	if reason := plan.ruledOut(h.environment(s, plan)); reason != "" {
		r := h.newRecording(s, plan)
		r.Skipped = reason
		return r, nil
	}
	// One lifecycle's templates and logs may hold what only another put into a Secret.
	var secrets redact.Secrets
	r, err := h.runLifecycle(ctx, plan, variant{}, &secrets)
	if err != nil {
		return nil, err
	}
	if err := h.runProbes(ctx, plan, r, &secrets); err != nil {
		return nil, err
	}
	r.Policy = plan.scenario.Policy
	secrets.Mask(r)
	return r, nil
}

// enter admits a run. Close ends its context, and waits until it has left.
func (h *Harness) enter(parent context.Context) (ctx context.Context, leave func(), err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stage == nil || h.open.Err() != nil {
		return nil, nil, errNotStarted
	}
	h.runs.Add(1)
	ctx, cancel := context.WithCancelCause(parent)
	forget := context.AfterFunc(h.open, func() { cancel(errNotStarted) })
	return ctx, func() {
		forget()
		cancel(nil)
		h.runs.Done()
	}, nil
}

// Close ends the runs under way. It removes a throwaway cluster. On an existing
// one each run has cleaned up after itself, and the error says what could not be removed.
func (h *Harness) Close() error {
	h.mu.Lock()
	if h.stage != nil {
		h.shut()
	}
	h.mu.Unlock()
	h.runs.Wait()

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stage == nil {
		return nil
	}
	err := h.stage.close()
	h.stage = nil
	return err
}

func (h *Harness) environment(s *stage, plan *Plan) record.Environment {
	info := s.cluster.Info()
	env := record.Environment{
		Cluster: info.Type, Kubernetes: info.Version, Installer: plan.installer(), Helm: install.SDKVersion(),
		Audit: s.observer.Audited(), FellBack: (info.FellBack || s.fellBack) && plan.scenario.Workloads == "",
	}
	if h.program != nil {
		env.Helm = h.program.Version
	}
	return env
}

func (h *Harness) newRecording(s *stage, plan *Plan) *record.Recording {
	now := time.Now()
	return &record.Recording{
		Version: record.Version, Scenario: plan.scenario.Name, Description: plan.scenario.Description, Report: plan.scenario.Report,
		Environment: h.environment(s, plan), Start: now, End: now,
	}
}
