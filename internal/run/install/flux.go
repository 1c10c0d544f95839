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
// What Helm's own flags can say of that is in the Target.
type Flux struct {
	SDK4
	release *helmv2.HelmRelease
}

// NewFlux returns the installer of a HelmRelease. One with only a name and a namespace has Flux's defaults.
func NewFlux(release *helmv2.HelmRelease) *Flux {
	strategy := action.PostRenderStrategy(release.GetPostRenderStrategy())
	versioned := func(c *chart4.Chart) {
		// Flux appends the first digits of the artifact's digest. Any will do to show what the "+" breaks.
		if ref := release.Spec.ChartRef; ref != nil && ref.Kind == "OCIRepository" {
			version, _, _ := strings.Cut(c.Metadata.Version, "+")
			c.Metadata.Version = version + "+0123456789ab"
		}
	}
	return &Flux{release: release, SDK4: SDK4{
		legacyWait: release.GetWaitStrategy() == helmv2.WaitStrategyLegacy,
		install: func(a *action.Install, c *chart4.Chart) {
			spec := release.GetInstall()
			a.PostRenderer, a.PostRenderStrategy, a.SkipCRDs = postRenderer{release}, strategy, true
			a.WaitForJobs, a.TakeOwnership, a.Replace = !spec.DisableWaitForJobs, !spec.DisableTakeOwnership, a.Replace || spec.Replace
			a.DisableOpenAPIValidation, a.SkipSchemaValidation = spec.DisableOpenAPIValidation, spec.DisableSchemaValidation
			a.ServerSideApply = spec.ServerSideApply == nil || *spec.ServerSideApply
			a.ForceConflicts = a.ServerSideApply
			versioned(c)
		},
		upgrade: func(a *action.Upgrade, c *chart4.Chart) {
			spec, first := release.GetUpgrade(), release.GetInstall().ServerSideApply
			a.PostRenderer, a.PostRenderStrategy = postRenderer{release}, strategy
			a.WaitForJobs, a.TakeOwnership, a.CleanupOnFail = !spec.DisableWaitForJobs, !spec.DisableTakeOwnership, spec.CleanupOnFail
			a.DisableOpenAPIValidation, a.SkipSchemaValidation = spec.DisableOpenAPIValidation, spec.DisableSchemaValidation
			a.DisableHooks = a.DisableHooks && !release.GetInstall().DisableHooks || spec.DisableHooks
			onServer := spec.ServerSideApply == helmv2.ServerSideApplyEnabled || spec.ServerSideApply != helmv2.ServerSideApplyDisabled && (first == nil || *first)
			a.ServerSideApply, a.ForceConflicts, a.ForceReplace = strconv.FormatBool(onServer), onServer, spec.Force && !onServer
			versioned(c)
		},
	}}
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
	t.Rendered, t.Install.NoWait, t.Timeout = set, false, time.Minute
	_, err := new(Apply).Install(ctx, t)
	return err
}
