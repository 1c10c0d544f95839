package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/catalog"
	"github.com/lifecycle/lifecycle/internal/chart"
	"github.com/lifecycle/lifecycle/internal/cluster/provide"
	"github.com/lifecycle/lifecycle/internal/interrupt"
	"github.com/lifecycle/lifecycle/internal/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
	"github.com/lifecycle/lifecycle/pkg/scenario"
)

// Plan is a scenario whose charts and manifests have been read.
type Plan struct {
	// BeforeUninstall, if set, is a test's own step after "afterInstall".
	BeforeUninstall func(ctx context.Context, live Live) error

	scenario *scenario.Scenario
	main     *bundle
	// older is what the upgrade probe installs first.
	older    *bundle
	requires []*bundle
	// steps holds the manifests of each "afterInstall" entry that has some.
	steps map[int]*manifest.Set
}

// Live is the way to an installed release.
type Live struct {
	Config    *rest.Config
	Release   string
	Namespace string
}

// ErrUnreachable marks an error of Plan that is the network's, not the input's.
var ErrUnreachable = errors.New("cannot be reached")

// bundle is a scenario.Package that has been read.
type bundle struct {
	// Release has no Chart for plain manifests. Its Namespace is the one of the
	// pre-rendering, and pattern is what the scenario says.
	chart.Release
	pattern string
	// objects are the manifests, or the pre-rendering: nil if only a cluster can tell.
	objects *manifest.Set
	dir     string
	// kubernetes is the version of the pre-rendering.
	kubernetes string
	// raised maps the versions in Chart.yaml to those that this bundle has in their place.
	raised map[string]string
	words  func() []record.Word
}

// with returns a changed copy of a chart's bundle, pre-rendered. Its objects are nil if only a cluster can tell.
func (b *bundle) with(change func(*bundle)) (_ *bundle, err error) {
	changed := *b
	change(&changed)
	if b.objects != nil {
		changed.objects, err = changed.Prerender(b.kubernetes)
	}
	return &changed, err
}

// next returns the bundle as an upgrade to the chart's next version would have it.
func (b *bundle) next() *bundle {
	if b.Chart == nil {
		return b
	}
	next, _ := b.with(func(b *bundle) { // the upgrade itself tells if it does not render
		b.Chart, b.raised = b.Next()
		b.Upgrade = true
	})
	return next
}

// Plan reads and pre-renders all that a scenario installs, with no cluster.
func (r *Runner) Plan(ctx context.Context, s *scenario.Scenario) (*Plan, error) {
	if s.Err != nil {
		return nil, s.Err
	}
	// Helm's downloads take no context.
	p, err := interrupt.Await(ctx, func() (*Plan, error) {
		p := &Plan{scenario: s, steps: map[int]*manifest.Set{}}
		return p, p.read(provide.Version(r.options.Cluster))
	})
	if chart.Unreachable(err) {
		return nil, fmt.Errorf("the chart %w: %w", ErrUnreachable, err)
	} else if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Plan) read(kubernetes string) (err error) {
	s := p.scenario
	if p.main, err = p.readBundle(s.Package, kubernetes); err != nil {
		return err
	}
	p.older = p.main
	if s.UpgradeFrom != nil {
		older := *s.UpgradeFrom
		older.Release, older.Namespace = p.main.Release.Release, s.Namespace
		if older.Chart.Ref == "" && len(older.Manifests) == 0 {
			older.Chart.Ref, older.Chart.Repo, older.Manifests = s.Chart.Ref, s.Chart.Repo, s.Manifests
			older.Edited = s.Edited
			older.Chart.Version = cmp.Or(older.Chart.Version, s.Chart.Version)
		}
		if p.older, err = p.readBundle(older, kubernetes); err != nil {
			return err
		}
		if (p.older.Chart == nil) != (p.main.Chart == nil) {
			return fmt.Errorf("%s: upgradeFrom: a chart and plain manifests cannot be upgraded to one another", s.File)
		}
	}
	for _, required := range s.Requires {
		b, err := p.readBundle(required, kubernetes)
		if err != nil {
			return err
		}
		p.requires = append(p.requires, b)
	}
	for i, step := range s.AfterInstall {
		if len(step.Manifests) > 0 {
			if p.steps[i], err = manifest.Load(p.scenario.Dir(), step.Manifests); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Plan) readBundle(from scenario.Package, kubernetes string) (b *bundle, err error) {
	b = &bundle{kubernetes: kubernetes, pattern: from.Namespace, Release: chart.Release{Release: from.Release, Values: from.Values}}
	if len(from.Manifests) > 0 {
		b.dir = p.scenario.Dir()
		b.Release.Release = cmp.Or(from.Release, dnsLabel(filepath.Base(b.dir)))
		if b.objects, err = manifest.LoadEdited(b.dir, from.Manifests, from.Edited); err != nil {
			return nil, err
		}
		b.pattern = cmp.Or(b.pattern, ownNamespace(b.objects))
	} else {
		if b.Chart, err = chart.LoadEdited(from.Chart, from.Edited); err != nil {
			return nil, err
		}
		b.dir, b.Release.Release = b.Dir, cmp.Or(from.Release, b.Name())
		if err := chartutil.ValidateReleaseName(b.Release.Release); err != nil {
			return nil, fmt.Errorf("%s: release %q: %w", p.scenario.File, b.Release.Release, err)
		}
	}
	b.Namespace = expand(b.pattern, newSuffix())
	if problems := validation.IsDNS1123Label(b.Namespace); len(problems) > 0 {
		return nil, fmt.Errorf("%s: namespace %q: %s", p.scenario.File, b.pattern, problems[0])
	}
	// A scenario that this Kubernetes cannot run is skipped, not refused.
	if b.Chart != nil && satisfies(kubernetes, b.KubeVersion()) && satisfies(kubernetes, p.scenario.Only.Kubernetes) {
		b.objects, err = b.Prerender(kubernetes)
	}
	b.words = sync.OnceValue(func() []record.Word { return b.Words(b.objects, kubernetes) })
	return b, err
}

// installer returns the name that record.Environment gives the plan's installer.
func (p *Plan) installer() string {
	if p.main.Chart == nil {
		return catalog.Apply
	}
	return cmp.Or(p.scenario.Installer, catalog.Helm)
}

// satisfies ignores what follows a version's numbers, such as "-eks-1234".
func satisfies(version, constraint string) bool {
	numbers, _, _ := strings.Cut(version, "-")
	return constraint == "" || chartutil.IsCompatibleRange(constraint, numbers)
}

// ruledOut says why a scenario is not for an environment, or returns "".
func (p *Plan) ruledOut(env record.Environment) string {
	switch only := p.scenario.Only; {
	case only.Cluster != "" && only.Cluster != env.Cluster:
		return fmt.Sprintf("it is only for the %s cluster, and this is %s", only.Cluster, env.Cluster)
	case !satisfies(env.Helm, only.Helm):
		return fmt.Sprintf("it is only for Helm %s, and this is %s", only.Helm, env.Helm)
	case !satisfies(env.Kubernetes, only.Kubernetes):
		return fmt.Sprintf("it is only for Kubernetes %s, and this is %s", only.Kubernetes, env.Kubernetes)
	case p.main.Chart != nil && !satisfies(env.Kubernetes, p.main.KubeVersion()):
		return fmt.Sprintf("the chart needs Kubernetes %s, and this is %s; choose another with --kubernetes-version", p.main.KubeVersion(), env.Kubernetes)
	}
	return ""
}
