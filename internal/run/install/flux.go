package install

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"helm.sh/helm/v4/pkg/action"
	chart4 "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// Flux installs as Flux's helm-controller does: with Helm 4, and as a HelmRelease says.
// The options that the Helm program has flags for come from the Target; the others come from the HelmRelease.
type Flux struct {
	SDK4
	release *helmv2.HelmRelease
}

// NewFlux returns the installer of a HelmRelease. A HelmRelease with only a name and a namespace gives Flux's defaults.
func NewFlux(release *helmv2.HelmRelease) *Flux {
	f := &Flux{release: release}
	f.SDK4 = SDK4{
		adjustInstall: f.configureInstall,
		adjustUpgrade: f.configureUpgrade,
		legacyWait:    release.GetWaitStrategy() == helmv2.WaitStrategyLegacy,
	}
	return f
}

func (f *Flux) configureInstall(a *action.Install, c *chart4.Chart) {
	spec := f.release.GetInstall()
	a.PostRenderer = postRenderer{f.release}
	a.PostRenderStrategy = action.PostRenderStrategy(f.release.GetPostRenderStrategy())
	a.SkipCRDs = true // applyCRDs has applied them
	a.WaitForJobs = !spec.DisableWaitForJobs
	a.TakeOwnership = !spec.DisableTakeOwnership
	a.Replace = a.Replace || spec.Replace
	a.DisableOpenAPIValidation = spec.DisableOpenAPIValidation
	a.SkipSchemaValidation = spec.DisableSchemaValidation
	a.ServerSideApply = f.installsOnServer()
	a.ForceConflicts = a.ServerSideApply
	f.addDigestToVersion(c)
}

func (f *Flux) configureUpgrade(a *action.Upgrade, c *chart4.Chart) {
	spec := f.release.GetUpgrade()
	a.PostRenderer = postRenderer{f.release}
	a.PostRenderStrategy = action.PostRenderStrategy(f.release.GetPostRenderStrategy())
	a.WaitForJobs = !spec.DisableWaitForJobs
	a.TakeOwnership = !spec.DisableTakeOwnership
	a.CleanupOnFail = spec.CleanupOnFail
	a.DisableOpenAPIValidation = spec.DisableOpenAPIValidation
	a.SkipSchemaValidation = spec.DisableSchemaValidation
	// DisableHooks is set if the scenario or the HelmRelease's spec.install turns hooks off. Only the scenario's setting
	// applies to an upgrade.
	disabledByScenario := a.DisableHooks && !f.release.GetInstall().DisableHooks
	a.DisableHooks = disabledByScenario || spec.DisableHooks
	onServer := f.installsOnServer()
	switch spec.ServerSideApply {
	case helmv2.ServerSideApplyEnabled:
		onServer = true
	case helmv2.ServerSideApplyDisabled:
		onServer = false
	}
	a.ServerSideApply = strconv.FormatBool(onServer)
	a.ForceConflicts = onServer
	a.ForceReplace = spec.Force && !onServer
	f.addDigestToVersion(c)
}

// installsOnServer reports whether the install uses server-side apply.
func (f *Flux) installsOnServer() bool {
	setting := f.release.GetInstall().ServerSideApply
	return setting == nil || *setting
}

// addDigestToVersion appends a digest to the version of a chart from an OCIRepository, as Flux does. The digest is made up,
// since it is the "+" that breaks charts.
func (f *Flux) addDigestToVersion(c *chart4.Chart) {
	if ref := f.release.Spec.ChartRef; ref != nil && ref.Kind == "OCIRepository" {
		version, _, _ := strings.Cut(c.Metadata.Version, "+")
		c.Metadata.Version = version + "+0123456789ab"
	}
}

// Install implements Installer.
func (f *Flux) Install(ctx context.Context, t Target) (*manifest.Set, error) {
	if f.installsCRDs() {
		if err := f.applyCRDs(ctx, t); err != nil {
			return nil, err
		}
	}
	return f.SDK4.Install(ctx, t)
}

// Upgrade implements Installer.
func (f *Flux) Upgrade(ctx context.Context, t Target) (*manifest.Set, error) {
	if f.upgradesCRDs() {
		if err := f.applyCRDs(ctx, t); err != nil {
			return nil, err
		}
	}
	return f.SDK4.Upgrade(ctx, t)
}

func (f *Flux) installsCRDs() bool {
	spec := f.release.GetInstall()
	return spec.CRDs != helmv2.Skip && !spec.SkipCRDs //nolint:staticcheck // Flux still reads skipCRDs
}

func (f *Flux) upgradesCRDs() bool {
	return cmp.Or(f.release.GetUpgrade().CRDs, helmv2.Skip) != helmv2.Skip
}

// applyCRDs applies the CRDs in crds/, and none of the other objects there.
func (f *Flux) applyCRDs(ctx context.Context, t Target) error {
	set := &manifest.Set{}
	for _, doc := range t.Rendered.Docs {
		if doc.FromCRDs && kube.ObjectKind(doc.Unstructured) == kube.CRD {
			doc.Unstructured = doc.DeepCopy()
			doc.SetLabels(labels.Merge(doc.GetLabels(), originLabels(f.release)))
			set.Docs = append(set.Docs, doc)
		}
	}
	t.Rendered = set
	t.Install.NoWait = false
	t.Timeout = time.Minute
	_, err := new(Apply).Install(ctx, t)
	return err
}
