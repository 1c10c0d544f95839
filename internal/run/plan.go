package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/cluster/provide"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/sys/interrupt"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Plan is a scenario whose charts and manifests have been read.
type Plan struct {
	// BeforeUninstall, if set, is a test's own step after "afterInstall".
	BeforeUninstall func(ctx context.Context, live Live) error

	scenario *scenario.Scenario
	main     *bundle
	// stack holds the releases that come before main.
	stack []*bundle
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

// Plan reads and pre-renders all that a scenario installs, with no cluster.
func (r *Runner) Plan(ctx context.Context, s *scenario.Scenario) (*Plan, error) {
	if s.Err != nil {
		return nil, secretsOf(s).MaskError(s.Err)
	}
	// Helm's downloads take no context.
	p, err := interrupt.Await(ctx, func() (*Plan, error) {
		p := &Plan{scenario: s, steps: map[int]*manifest.Set{}}
		return p, p.read(provide.Version(r.options.Cluster))
	})
	err = secretsOf(s).MaskError(err)
	if chart.Unreachable(err) {
		return nil, fmt.Errorf("the chart %w: %w", ErrUnreachable, err)
	} else if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Plan) read(kubernetes string) (err error) {
	s := p.scenario
	for _, from := range s.Packages() {
		b, err := p.readBundle(from, kubernetes, true)
		if err != nil {
			return err
		}
		if from.ProveRepair {
			from.Edited = nil
			if b.unedited, err = p.readBundle(from, kubernetes, true); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(p.stack, func(other *bundle) bool {
			return other.Release.Release == b.Release.Release && other.pattern == b.pattern
		}) {
			return fmt.Errorf(`%s: two releases in one namespace are named %s; give one another "release"`, s.File, b.Release.Release)
		}
		p.stack = append(p.stack, b)
	}
	p.main, p.stack = p.stack[len(p.stack)-1], p.stack[:len(p.stack)-1]
	p.older = p.main
	if s.UpgradeFrom != nil {
		older := *s.UpgradeFrom
		older.Release, older.Namespace, older.Declared = p.main.Release.Release, s.Namespace, s.Declared
		if older.Chart.Ref == "" && len(older.Manifests) == 0 {
			older.Chart.Ref, older.Chart.Repo, older.Manifests = s.Chart.Ref, s.Chart.Repo, s.Manifests
			older.Edited = s.Edited
			older.Chart.Version = cmp.Or(older.Chart.Version, s.Chart.Version)
		}
		if p.older, err = p.readBundle(older, kubernetes, true); err != nil {
			return err
		}
		if (p.older.Chart == nil) != (p.main.Chart == nil) {
			return fmt.Errorf("%s: upgradeFrom: a chart and plain manifests cannot be upgraded to one another", s.File)
		}
	}
	for _, required := range s.Requires {
		b, err := p.readBundle(required, kubernetes, false)
		if err != nil {
			return err
		}
		p.requires = append(p.requires, b)
	}
	if len(s.Objects) > 0 {
		p.requires = append(p.requires, &bundle{Release: chart.Release{Release: "objects"}, objects: inline(s.Objects), installer: catalog.Apply, inline: true})
	}
	for i, step := range s.AfterInstall {
		if len(step.Objects) > 0 {
			p.steps[i] = inline(step.Objects)
		} else if len(step.Manifests) > 0 {
			if p.steps[i], err = manifest.Load(p.scenario.Dir(), step.Manifests); err != nil {
				return err
			}
		}
	}
	return nil
}

// judged returns the releases that are, in the order of their install.
func (p *Plan) judged() []*bundle { return append(slices.Clone(p.stack), p.main) }

// focusedOn returns the plan for the probes of one of those, for which the earlier ones only set the scene.
func (p *Plan) focusedOn(i int) *Plan {
	focus := *p
	focus.stack, focus.requires = nil, slices.Concat(p.requires, p.stack[:i])
	if i < len(p.stack) {
		focus.scenario = new(*p.scenario)
		focus.scenario.AfterInstall, focus.scenario.UpgradeFrom = nil, nil
		focus.main, focus.older, focus.steps = p.stack[i], p.stack[i], nil
	}
	return &focus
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
	}
	for _, b := range p.judged() {
		if b.Chart != nil && !satisfies(env.Kubernetes, b.KubeVersion()) {
			return fmt.Sprintf("the chart needs Kubernetes %s, and this is %s; choose another with --kubernetes-version", b.KubeVersion(), env.Kubernetes)
		}
	}
	return ""
}
