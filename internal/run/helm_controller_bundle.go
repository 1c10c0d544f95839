package run

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/flux"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/record/observe"
)

// readBundle returns the bundle that a HelmRelease declares. Its error says why the HelmRelease cannot be installed now.
func (h *helmController) readBundle(view *observe.View, o *observe.Object) (*plan.Bundle, error) {
	hr := kube.As[helmv2.HelmRelease](o.Live)
	if hr.Spec.KubeConfig != nil {
		return nil, errors.New("it is for another cluster")
	}
	if hr.Spec.Suspend {
		return nil, errors.New("it is suspended")
	}
	ancestors := h.ancestorChartDirs(view, o)
	finder := h.newFinder(view)
	if len(ancestors) > 0 {
		finder.StartDir = cmp.Or(ancestors[0], finder.StartDir)
	}
	declared, err := flux.FromHelmRelease(o.Live, finder)
	if err != nil {
		return nil, err
	}
	if slices.Contains(ancestors, declared.Chart.Ref) {
		return nil, errors.New("the only chart of that name is the one that made it")
	}
	if name := unreadyDependency(view, hr); name != "" {
		return nil, fmt.Errorf("it depends on HelmRelease/%s, which is not ready", name)
	}
	return h.lifecycle.plan.ReadDeclared(scenario.Package{
		Chart:     scenario.Chart(declared.Chart),
		Release:   declared.Name,
		Namespace: declared.Namespace,
		Values:    declared.Values,
		Declared: &scenario.Declaration{
			Installer: catalog.Flux,
			Object:    declared.Object,
			Install:   scenario.Install{NoWait: declared.NoWait, NoHooks: declared.NoInstallHooks},
			Uninstall: scenario.Uninstall{
				Wait:        declared.WaitForDelete,
				NoHooks:     declared.NoDeleteHooks,
				Cascade:     declared.Cascade,
				KeepHistory: declared.KeepHistory,
			},
		},
	})
}

// ancestorChartDirs returns the folder of the chart that created a HelmRelease, then that of the chart whose HelmRelease
// installed that one, and so on.
func (h *helmController) ancestorChartDirs(view *observe.View, o *observe.Object) []string {
	var dirs []string
	creator := o.Release
	for _, r := range slices.Backward(h.lifecycle.releases.All()) {
		if r.Key() != creator {
			continue
		}
		dirs = append(dirs, r.SourceDir)
		if declaration := view.Last(r.DeclaredBy); declaration != nil {
			creator = declaration.Release
		}
	}
	return dirs
}

// newFinder returns a finder that knows the scenario's sources, and the sources and values that are on the cluster.
func (h *helmController) newFinder(view *observe.View) gitops.Finder {
	given := h.lifecycle.plan.Scenario
	finder := gitops.Finder{ValuesFromObjectsOnly: true, TopDir: given.Dir(), StartDir: given.Dir()}
	for _, source := range given.Sources {
		finder.Sources = append(finder.Sources, gitops.Source(source))
	}
	for _, o := range view.Objects {
		if o.Survived() && (o.Is(kube.Secret) || o.Is(kube.ConfigMap) || gitops.IsToolObject(o.Live)) {
			finder.Objects = append(finder.Objects, o.Live)
		}
	}
	// A release that is being installed may not have created the HelmRelease's source yet.
	for _, r := range slices.Backward(h.lifecycle.releases.All()) {
		for _, doc := range r.Rendered().Docs {
			if gitops.IsToolObject(doc.Unstructured) {
				finder.Objects = append(finder.Objects, doc.Unstructured)
			}
		}
	}
	return finder
}
