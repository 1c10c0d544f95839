package run

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/pkg/record"
)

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
	// wanted are the types that it looks for in .Capabilities.
	wanted []schema.GroupVersionKind
	// unedited is the same package as its files on disk have it. It is set only for the repair probe.
	unedited *bundle
	// inline is set for the objects that the scenario's file holds.
	inline bool

	// installer is its name in package catalog, and the rest is how that is to go about it.
	installer string
	declared  scenario.Declaration
	install   scenario.Install
	uninstall scenario.Uninstall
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

func inline(objects []scenario.Object) *manifest.Set {
	set := &manifest.Set{}
	for _, o := range objects {
		set.Docs = append(set.Docs, manifest.Doc{Unstructured: &unstructured.Unstructured{Object: runtime.DeepCopyJSON(o)}})
	}
	return set
}

// readBundle reads a package. The scenario's installer and its options are only for one that is judged.
func (p *Plan) readBundle(from scenario.Package, kubernetes string, judged bool) (b *bundle, err error) {
	b = &bundle{kubernetes: kubernetes, pattern: from.Namespace, Release: chart.Release{Release: from.Release, Values: from.Values}}
	if b.declared = *cmp.Or(from.Declared, &scenario.Declaration{}); judged {
		b.chooseInstaller(from, p.scenario)
	} else {
		b.chooseInstaller(from, &scenario.Scenario{})
	}
	if len(from.Manifests) > 0 {
		b.dir = p.scenario.Dir()
		b.Release.Release = cmp.Or(from.Release, dnsLabel(filepath.Base(b.dir)))
		if b.objects, err = manifest.LoadEdited(b.dir, from.Manifests, from.Edited); err != nil {
			return nil, err
		}
		if from.Declared != nil {
			b.objects.Docs = slices.DeleteFunc(b.objects.Docs, func(doc manifest.Doc) bool {
				return gitops.IsToolObject(doc.Unstructured) || b.declared.Subset != nil && !slices.Contains(b.declared.Subset, kube.RefOf(doc.Unstructured))
			})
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
		if b.objects, err = b.Prerender(kubernetes); err == nil && !p.scenario.NoStandInCRDs {
			b.wanted = b.Wanted(kubernetes, standin.Custom)
		}
	}
	b.words = sync.OnceValue(func() []record.Word { return b.Words(b.objects, kubernetes) })
	return b, err
}

// chooseInstaller sets how a bundle is installed: as its declaration says, and on top of that as a scenario does.
func (b *bundle) chooseInstaller(from scenario.Package, s *scenario.Scenario) {
	b.installer = cmp.Or(b.declared.Installer, s.Installer, catalog.Helm)
	if len(from.Manifests) > 0 && b.installer != catalog.ArgoCD {
		b.installer = catalog.Apply
	}
	own := b.declared.Uninstall
	if traits := catalog.Installers[b.installer]; b.declared.Object == nil && traits.Reconciles {
		if own.Wait = true; traits.DeletesInForeground {
			own.Cascade = "foreground"
		}
	}
	b.install = scenario.Install{NoWait: s.Install.NoWait || b.declared.Install.NoWait, NoHooks: s.Install.NoHooks || b.declared.Install.NoHooks}
	b.uninstall = scenario.Uninstall{
		Wait: s.Uninstall.Wait || own.Wait, NoHooks: s.Uninstall.NoHooks || own.NoHooks,
		Cascade: cmp.Or(s.Uninstall.Cascade, own.Cascade), KeepHistory: s.Uninstall.KeepHistory || own.KeepHistory,
	}
}
