// Package run takes scenarios through their lifecycles on a cluster, while the recorder watches. Package harness is its
// public front.
//
// A run of a plan is the ordinary lifecycle, followed by those of its probes. Each lifecycle follows a script.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/pool"
	"github.com/lifecycle/lifecycle/internal/cluster/provide"
	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/record/redact"
	"github.com/lifecycle/lifecycle/internal/run/addons"
	"github.com/lifecycle/lifecycle/internal/run/images"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Options are those of package harness, which describes them.
type Options struct {
	Cluster     cluster.Options
	HelmBinary  string
	HelmVersion string
	Parallel    int
	Timeout     time.Duration
	Progress    func(scenario string, probe record.Probe, phase record.PhaseName)
	Waiting     func(scenario, what string)
}

func (o Options) validate() error {
	switch {
	case o.Timeout < 0:
		return fmt.Errorf("--timeout %s: it must be positive", o.Timeout)
	case !slices.Contains([]string{"", "3", "4"}, o.HelmVersion):
		return fmt.Errorf("--helm-version %s: it must be 3 or 4; for one release of Helm, give its program with --helm-binary",
			o.HelmVersion)
	case o.HelmVersion != "" && o.HelmBinary != "":
		return errors.New("give --helm-version or --helm-binary, not both")
	case o.Parallel < 0:
		return fmt.Errorf("--parallel %d: it must be positive", o.Parallel)
	}
	return provide.Validate(o.Cluster)
}

// Runner runs scenarios on a pool of clusters. It is safe for concurrent use.
type Runner struct {
	options Options
	helm    release.Helm
	pool    *pool.Pool[*testCluster]
	// debug is options.Cluster.Debug. It masks the secrets of the plans that are running.
	debug        *redact.Writer
	imageUsage   images.Usage
	missingKinds addons.MissingKinds
	// failedCleanups says what could not be removed from an existing cluster.
	failedCleanups errorList
}

// New returns a runner. It starts nothing; an error means bad options.
func New(options Options) (*Runner, error) {
	debug := redact.NewWriter(cmp.Or(options.Cluster.Debug, io.Discard))
	options.Cluster.Debug = debug
	options.Cluster.Notices = cmp.Or(options.Cluster.Notices, io.Discard)
	options.Timeout = cmp.Or(options.Timeout, kube.HelmTimeout)
	if err := options.validate(); err != nil {
		return nil, err
	}
	helm := release.Helm{UseSDK4: options.HelmVersion == "4"}
	if options.HelmBinary != "" {
		var err error
		if helm.Program, err = install.FindProgram(options.HelmBinary); err != nil {
			return nil, err
		}
	}
	clusters := pool.New(pool.Options{Cluster: options.Cluster, Parallel: options.Parallel}, startCluster)
	return &Runner{options: options, helm: helm, pool: clusters, debug: debug}, nil
}

// Plan reads and pre-renders all that a scenario installs. It needs no cluster.
func (r *Runner) Plan(ctx context.Context, s *scenario.Scenario) (*plan.Plan, error) {
	p, err := plan.Read(ctx, s, provide.Version(r.options.Cluster), r.options.Timeout)
	return p, secretsOf(s).MaskError(err)
}

// Start starts the cluster and the recorder.
func (r *Runner) Start(ctx context.Context) error {
	go proxy.PrepareCertificate()
	return r.pool.Start(ctx)
}

// Config returns an administrator's credentials for the started cluster, or nil. From then on, all lifecycles use that cluster.
func (r *Runner) Config() *rest.Config {
	c := r.pool.First()
	if c == nil {
		return nil
	}
	r.pool.SetMaxClusters(1)
	return c.Config()
}

// Close cancels the runs in progress, and removes the clusters or disconnects from them. Its error includes the cleanups
// that failed.
func (r *Runner) Close() error {
	defer r.imageUsage.ReportUnused(r.options.Cluster.Notices)
	err := r.pool.Close()
	return errors.Join(append(r.failedCleanups.takeAll(), err)...)
}

// Run records a plan's ordinary lifecycle, and those of its probes.
func (r *Runner) Run(ctx context.Context, p *plan.Plan) (*record.Recording, error) {
	ctx, end, err := r.pool.BeginRun(ctx)
	if err != nil {
		return nil, err
	}
	defer end()
	run := r.newPlanRun(p)
	stopHiding := r.debug.Hide(run.secrets)
	defer stopHiding()
	recording, err := run.recordAll(ctx)
	if err != nil {
		return nil, run.secrets.MaskError(err)
	}
	return recording, nil
}

// secretsOf returns the secrets in the values that a scenario gives to its releases.
func secretsOf(s *scenario.Scenario) *redact.Secrets {
	packages := slices.Concat(s.Packages(), s.Requires)
	if s.UpgradeFrom != nil {
		packages = append(packages, *s.UpgradeFrom)
	}
	secrets := &redact.Secrets{}
	secrets.AddPublic(s.Name, s.File)
	for _, p := range packages {
		secrets.AddPublic(p.Chart.Ref, p.Release, p.Namespace)
		secrets.LearnValues(p.Values)
	}
	return secrets
}

// errorList collects errors from several goroutines.
type errorList struct {
	mu   sync.Mutex
	errs []error
}

func (l *errorList) add(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.errs = append(l.errs, err)
}

func (l *errorList) all() []error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.errs)
}

// takeAll returns the errors, and empties the list.
func (l *errorList) takeAll() []error {
	l.mu.Lock()
	defer l.mu.Unlock()
	errs := l.errs
	l.errs = nil
	return errs
}
