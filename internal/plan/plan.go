// Package plan reads and pre-renders all that a scenario installs, without a cluster.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/sample"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/sys/interrupt"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Plan is a scenario whose charts and manifests have been read.
type Plan struct {
	Scenario *scenario.Scenario
	// Main is the release that the scenario is about. In a stack it is the last one.
	Main *Bundle
	// Earlier holds the releases of a stack that are installed before Main.
	Earlier []*Bundle
	// Older is the version that "upgradeFrom" names, or else Main.
	Older *Bundle
	// Requires are installed first, and are not judged.
	Requires []*Bundle
	// Gaps are the scenario's, and name the dependencies that could not be read and so are not among Requires.
	Gaps []record.Gap
	// AfterInstallObjects holds the objects of each "afterInstall" entry that has some, by the entry's index.
	AfterInstallObjects map[int]*manifest.Set

	// givenSamples are the custom resources under the scenario's "samples".
	givenSamples []sample.Example

	// BeforeUninstall, if set, is a Go test's own step. It runs after "afterInstall".
	BeforeUninstall func(ctx context.Context, live Live) error

	renderTimeout time.Duration
	// RenderFaults, if set, returns the faults that the render of a variant shows.
	RenderFaults func(*record.Recording, record.Variant) []record.RenderFault
}

// Live tells a Go test how to reach the installed release.
type Live struct {
	Config    *rest.Config
	Release   string
	Namespace string
}

// ErrUnreachable marks an error of Read that is caused by the network, and not by the input.
var ErrUnreachable = errors.New("cannot be reached")

// Read reads a scenario's charts and manifests, and pre-renders them for a version of Kubernetes.
// renderTimeout limits each render, unless it is zero.
func Read(ctx context.Context, s *scenario.Scenario, kubernetesVersion string, renderTimeout time.Duration) (*Plan, error) {
	if s.Err != nil {
		return nil, s.Err
	}
	if s.LeftOut != nil {
		return nil, s.LeftOut
	}
	// Helm's downloads take no context.
	p, err := interrupt.Await(ctx, func() (*Plan, error) {
		p := &Plan{Scenario: s, Gaps: slices.Clone(s.Gaps), AfterInstallObjects: map[int]*manifest.Set{}, renderTimeout: renderTimeout}
		return p, p.read(kubernetesVersion)
	})
	if chart.Unreachable(err) {
		return nil, fmt.Errorf("the chart %w: %w", ErrUnreachable, err)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Plan) read(kubernetesVersion string) error {
	if err := p.readReleasesUnderTest(kubernetesVersion); err != nil {
		return err
	}
	if err := p.readOlder(kubernetesVersion); err != nil {
		return err
	}
	if err := p.readRequires(kubernetesVersion); err != nil {
		return err
	}
	if err := p.readSamples(); err != nil {
		return err
	}
	return p.readAfterInstall()
}

func (p *Plan) readReleasesUnderTest(kubernetesVersion string) error {
	var all []*Bundle
	for _, from := range p.Scenario.Packages() {
		b, err := p.readBundle(from, kubernetesVersion, p.Scenario)
		if err != nil {
			return err
		}
		if from.ProveRepair {
			from.Edited = nil
			if b.Unedited, err = p.readBundle(from, kubernetesVersion, p.Scenario); err != nil {
				return err
			}
		}
		collides := func(other *Bundle) bool {
			return other.ReleaseName() == b.ReleaseName() && other.NamespacePattern == b.NamespacePattern
		}
		if slices.ContainsFunc(all, collides) {
			return fmt.Errorf(`%s: two releases in one namespace are named %s; give one another "release"`,
				p.Scenario.File, b.ReleaseName())
		}
		all = append(all, b)
	}
	p.Main = all[len(all)-1]
	p.Earlier = all[:len(all)-1]
	return nil
}

func (p *Plan) readOlder(kubernetesVersion string) (err error) {
	s := p.Scenario
	if s.UpgradeFrom == nil {
		p.Older = p.Main
		return nil
	}
	older := *s.UpgradeFrom
	older.Release = p.Main.ReleaseName()
	older.Namespace = s.Namespace
	older.Declared = s.Declared
	if older.Chart.Ref == "" && len(older.Manifests) == 0 { // it only gives another version or other values
		older.Chart.Ref = s.Chart.Ref
		older.Chart.Repo = s.Chart.Repo
		older.Chart.Version = cmp.Or(older.Chart.Version, s.Chart.Version)
		older.Manifests = s.Manifests
		older.Edited = s.Edited
	}
	if p.Older, err = p.readBundle(older, kubernetesVersion, s); err != nil {
		return err
	}
	if (p.Older.Chart == nil) != (p.Main.Chart == nil) {
		return fmt.Errorf("%s: upgradeFrom: a chart and plain manifests cannot be upgraded to one another", s.File)
	}
	return nil
}

func (p *Plan) readRequires(kubernetesVersion string) error {
	for _, required := range p.Scenario.Requires {
		b, err := p.readBundle(required, kubernetesVersion, &scenario.Scenario{})
		switch {
		case err == nil:
			p.Requires = append(p.Requires, b)
		case required.Declared != nil && required.Declared.IsDependency:
			p.Gaps = append(p.Gaps, MissingDependency(required.Release, err))
		default:
			return err
		}
	}
	p.dropEarlyCustomResources()
	if len(p.Scenario.Objects) > 0 {
		p.Requires = append(p.Requires, &Bundle{
			Release:   chart.Release{Release: "objects"},
			Objects:   inlineObjects(p.Scenario.Objects),
			Installer: catalog.Apply,
			Inline:    true,
		})
	}
	return nil
}

func (p *Plan) readAfterInstall() (err error) {
	for i, step := range p.Scenario.AfterInstall {
		switch {
		case len(step.Objects) > 0:
			p.AfterInstallObjects[i] = inlineObjects(step.Objects)
		case len(step.Manifests) > 0:
			if p.AfterInstallObjects[i], err = manifest.Load(p.Scenario.Dir(), step.Manifests); err != nil {
				return err
			}
		}
	}
	return nil
}

func inlineObjects(objects []scenario.Object) *manifest.Set {
	set := &manifest.Set{}
	for _, o := range objects {
		set.Docs = append(set.Docs, manifest.Doc{Unstructured: &unstructured.Unstructured{Object: kruntime.DeepCopyJSON(o)}})
	}
	return set
}

// UnderTest returns the releases under test, in install order.
func (p *Plan) UnderTest() []*Bundle { return append(slices.Clone(p.Earlier), p.Main) }

// IsStack reports whether several releases are under test.
func (p *Plan) IsStack() bool { return len(p.Earlier) > 0 }

// FocusedOn returns a plan that tests only the release at an index of UnderTest, and treats the releases before it as
// entries of "requires".
func (p *Plan) FocusedOn(i int) *Plan {
	focused := *p
	focused.Earlier = nil
	focused.Requires = slices.Concat(p.Requires, p.Earlier[:i])
	if i < len(p.Earlier) { // "afterInstall" and "upgradeFrom" are only for the last release
		focused.Scenario = new(*p.Scenario)
		focused.Scenario.AfterInstall = nil
		focused.Scenario.UpgradeFrom = nil
		focused.AfterInstallObjects = nil
		focused.Main = p.Earlier[i]
		focused.Older = p.Earlier[i]
	}
	return &focused
}

// CustomResources returns the custom resources among the given objects and those of "afterInstall".
func (p *Plan) CustomResources(docs []manifest.Doc) []manifest.Doc {
	docs = slices.Clone(docs)
	for _, set := range p.AfterInstallObjects {
		docs = append(docs, set.Docs...)
	}
	return slices.DeleteFunc(docs, func(doc manifest.Doc) bool { return !kube.IsCustomGroup(doc.GroupVersionKind().Group) })
}

// ReasonToSkip says why the scenario cannot run in an environment, or returns "".
func (p *Plan) ReasonToSkip(env record.Environment) string {
	only := p.Scenario.Only
	switch {
	case only.Cluster != "" && only.Cluster != env.Cluster:
		return fmt.Sprintf("it is only for the %s cluster, and this is %s", only.Cluster, env.Cluster)
	case !satisfies(env.Helm, only.Helm):
		return fmt.Sprintf("it is only for Helm %s, and this is %s", only.Helm, env.Helm)
	case !satisfies(env.Kubernetes, only.Kubernetes):
		return fmt.Sprintf("it is only for Kubernetes %s, and this is %s", only.Kubernetes, env.Kubernetes)
	}
	for _, b := range p.UnderTest() {
		if b.Chart != nil && !satisfies(env.Kubernetes, b.KubeVersion()) {
			return fmt.Sprintf("the chart needs Kubernetes %s, and this is %s; choose another with --kubernetes-version",
				b.KubeVersion(), env.Kubernetes)
		}
	}
	return ""
}

// satisfies reports whether a version meets a constraint. It ignores a suffix such as "-eks-1234".
func satisfies(version, constraint string) bool {
	numbers, _, _ := strings.Cut(version, "-")
	return constraint == "" || chartutil.IsCompatibleRange(constraint, numbers)
}
