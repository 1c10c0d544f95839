package plan

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Bundle is a chart with its values, or a set of plain manifests, that has been read and can be installed as one release.
type Bundle struct {
	// Release has no Chart for plain manifests. Its Namespace is only the one that was used for the pre-rendering.
	chart.Release
	// NamespacePattern is the namespace as the scenario gives it. It may be empty, or contain "{random}".
	NamespacePattern string
	// Objects are the plain manifests, or the pre-rendered chart. It is nil for a chart that only renders on a cluster.
	Objects *manifest.Set
	// SourceDir is the chart's folder or, for plain manifests, the scenario's.
	SourceDir string
	// KubernetesVersion is the version that the chart was pre-rendered for, that is, rendered without a cluster.
	KubernetesVersion string
	// Inline is set for the objects that are written in the scenario file itself.
	Inline bool

	// RaisedVersions is set by NextVersion. It maps each version in Chart.yaml to the one that replaces it.
	RaisedVersions map[string]string
	// Unedited is the same chart without the edits of "lifecycle fix". It is set only while that command tests its edits.
	Unedited *Bundle
	// QueriedTypes are the custom types that the chart looks for in .Capabilities.
	QueriedTypes []schema.GroupVersionKind
	// RecordedWords returns the words in the release's objects that contain the release's name, for record.Release.Words.
	// They are computed once, when first needed.
	RecordedWords func() []record.Word
	// alternatives caches the results of Alternatives by Objects. The copies of a bundle share it.
	alternatives *sync.Map
	// previous is the bundle that NextVersion or WithoutUnusedSchemas made this one from, or nil.
	previous *Bundle

	// Installer is a key of catalog.Installers.
	Installer string
	// Declared holds what a HelmRelease or an Application says about the release, if one declares it.
	Declared  scenario.Declaration
	Install   scenario.Install
	Uninstall scenario.Uninstall
}

// ReleaseName returns the name of the release.
func (b *Bundle) ReleaseName() string { return b.Release.Release }

// Renamed returns a copy of a chart's bundle for another release name. An error means that the chart refuses that name.
func (b *Bundle) Renamed(name string) (*Bundle, error) {
	renamed := *b
	renamed.Release.Release = name
	return &renamed, renamed.prerenderAgain()
}

// NextVersion returns the bundle as it would be in an upgrade to the chart's next version.
func (b *Bundle) NextVersion() *Bundle {
	if b.Chart == nil {
		return b
	}
	next := *b
	next.Chart, next.RaisedVersions = b.Chart.NextVersion()
	next.Upgrade = true
	next.previous = b
	_ = next.prerenderAgain() // if it does not render, the upgrade itself reports that
	return &next
}

func (b *Bundle) prerenderAgain() (err error) {
	if b.Objects != nil {
		b.Objects, err = b.Prerender(b.KubernetesVersion)
	}
	return err
}

// ReadDeclared reads a package that a HelmRelease on the cluster declares. The scenario's installer options do not apply to it.
func (p *Plan) ReadDeclared(from scenario.Package) (*Bundle, error) {
	return p.readBundle(from, p.Main.KubernetesVersion, &scenario.Scenario{})
}

// readBundle reads a package. The installer and its options come from the package's declaration and from optionsFrom.
func (p *Plan) readBundle(from scenario.Package, kubernetesVersion string, optionsFrom *scenario.Scenario) (*Bundle, error) {
	b := &Bundle{
		Release:           chart.Release{Release: from.Release, Values: from.Values, RenderTimeout: p.renderTimeout},
		NamespacePattern:  from.Namespace,
		KubernetesVersion: kubernetesVersion,
		alternatives:      &sync.Map{},
		Declared:          *cmp.Or(from.Declared, &scenario.Declaration{}),
	}
	b.RecordedWords = sync.OnceValue(func() []record.Word { return b.WordsWithReleaseName(b.Objects, kubernetesVersion) })
	b.chooseInstaller(from, optionsFrom)
	load := b.loadChart
	if from.IsPlain() {
		load = b.loadManifests
	}
	if err := load(from, p.Scenario); err != nil {
		return nil, err
	}
	b.Namespace = expand(b.NamespacePattern, newSuffix())
	if problems := validation.IsDNS1123Label(b.Namespace); len(problems) > 0 {
		return nil, fmt.Errorf("%s: namespace %q: %s", p.Scenario.File, b.NamespacePattern, problems[0])
	}
	// A scenario that this Kubernetes cannot run is skipped later, so it must not fail to render here.
	if b.Chart == nil {
		return b, nil
	}
	if !satisfies(kubernetesVersion, b.KubeVersion()) || !satisfies(kubernetesVersion, p.Scenario.Only.Kubernetes) {
		return b, nil
	}
	var err error
	if b.Objects, err = b.Prerender(kubernetesVersion); err != nil {
		return nil, b.ExplainRenderError(err)
	}
	b.noteApplications()
	if !p.Scenario.NoStandInCRDs {
		b.QueriedTypes = b.WantedTypes(kubernetesVersion, kube.IsCustomGroup)
	}
	return b, nil
}

func (b *Bundle) loadChart(from scenario.Package, s *scenario.Scenario) (err error) {
	if b.Chart, err = chart.LoadEdited(from.Chart, from.Edited); err != nil {
		return err
	}
	b.SourceDir = b.Dir
	if b.Installer == catalog.Flux {
		b.Template.SkipSchemaValidation = kube.Decode[helmv2.HelmRelease](b.Declared.Object).GetInstall().DisableSchemaValidation
	}
	b.Release.Release = cmp.Or(from.Release, b.Name())
	if err := chartutil.ValidateReleaseName(b.ReleaseName()); err != nil {
		return fmt.Errorf("%s: release %q: %w", s.File, b.ReleaseName(), err)
	}
	return b.addSources()
}

func (b *Bundle) loadManifests(from scenario.Package, s *scenario.Scenario) (err error) {
	b.Release.Release = cmp.Or(from.Release, releaseNameFor(filepath.Base(s.Dir())))
	b.SourceDir = s.PlainDir(from)
	if b.Objects, err = from.LoadPlain(b.SourceDir, from.Edited); err != nil {
		return err
	}
	if from.Declared != nil {
		b.Objects.Docs = slices.DeleteFunc(b.Objects.Docs, func(doc manifest.Doc) bool {
			return gitops.IsToolObject(doc.Unstructured)
		})
	}
	b.NamespacePattern = cmp.Or(b.NamespacePattern, namespaceOfManifests(b.Objects))
	return nil
}

// releaseNameFor turns a folder's name into a DNS label.
func releaseNameFor(folder string) string {
	label := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(folder))
	return cmp.Or(strings.Trim(label, "-"), "manifests")
}

// chooseInstaller sets the installer and its options: those of the declaration, with the scenario's on top.
func (b *Bundle) chooseInstaller(from scenario.Package, s *scenario.Scenario) {
	b.Installer = cmp.Or(b.Declared.Installer, s.Installer, catalog.Helm)
	if from.IsPlain() && b.Installer != catalog.ArgoCD {
		b.Installer = catalog.Apply
	}
	declared := b.Declared.Uninstall
	traits := catalog.Installers[b.Installer]
	if b.Declared.Object == nil && traits.Reconciles { // with no declaration, the GitOps tool's defaults apply
		declared.Wait = true
		if traits.DeletesInForeground {
			declared.Cascade = "foreground"
		}
	}
	b.Install = scenario.Install{
		NoWait:  s.Install.NoWait || b.Declared.Install.NoWait,
		NoHooks: s.Install.NoHooks || b.Declared.Install.NoHooks,
	}
	b.Uninstall = scenario.Uninstall{
		Wait:        s.Uninstall.Wait || declared.Wait,
		NoHooks:     s.Uninstall.NoHooks || declared.NoHooks,
		Cascade:     cmp.Or(s.Uninstall.Cascade, declared.Cascade),
		KeepHistory: s.Uninstall.KeepHistory || declared.KeepHistory,
	}
}
