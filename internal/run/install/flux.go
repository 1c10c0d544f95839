package install

import (
	"context"
	"strconv"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"helm.sh/helm/v4/pkg/action"
	chart4 "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
		adjustInstall:  f.configureInstall,
		adjustUpgrade:  f.configureUpgrade,
		adjustRollback: f.configureRollback,
		adjustConfig:   acceptExpiredJobs,
		legacyWait:     release.GetWaitStrategy() == helmv2.WaitStrategyLegacy,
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
	f.addMetadataToVersion(c)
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
	a.ResetValues = !spec.PreserveValues
	a.ReuseValues = spec.PreserveValues
	onServer := f.appliesOnServer(spec.ServerSideApply)
	a.ServerSideApply = strconv.FormatBool(onServer)
	a.ForceConflicts = onServer
	a.ForceReplace = spec.Force && !onServer
	f.addMetadataToVersion(c)
}

func (f *Flux) configureRollback(a *action.Rollback) {
	spec := f.release.GetRollback()
	a.WaitForJobs = !spec.DisableWaitForJobs
	a.CleanupOnFail = spec.CleanupOnFail
	onServer := f.appliesOnServer(spec.ServerSideApply)
	a.ServerSideApply = strconv.FormatBool(onServer)
	a.ForceConflicts = onServer
	a.ForceReplace = spec.Force && !onServer
}

// withOptions returns the target of an upgrade or a rollback. Its options to not wait and to run no hooks are the scenario's
// and the given ones, and not those of the HelmRelease's spec.install.
func (f *Flux) withOptions(t Target, noWait, noHooks bool) Target {
	install := f.release.GetInstall()
	t.Install.NoWait = noWait || t.Install.NoWait && !install.DisableWait
	t.Install.NoHooks = noHooks || t.Install.NoHooks && !install.DisableHooks
	return t
}

// appliesOnServer reports whether an upgrade or a rollback uses server-side apply.
func (f *Flux) appliesOnServer(mode helmv2.ServerSideApplyMode) bool {
	return mode == helmv2.ServerSideApplyEnabled || mode != helmv2.ServerSideApplyDisabled && f.installsOnServer()
}

// installsOnServer reports whether the install uses server-side apply.
func (f *Flux) installsOnServer() bool {
	setting := f.release.GetInstall().ServerSideApply
	return setting == nil || *setting
}

// addMetadataToVersion appends to a chart's version what Flux does: the digest of an artifact, the revision of a source
// that it rebuilds the chart for, and the generation of a chart with valuesFiles. They are made up, since it is the "+" that
// breaks charts.
func (f *Flux) addMetadataToVersion(c *chart4.Chart) {
	const digest = "0123456789ab"
	var parts []string
	if ref := f.release.Spec.ChartRef; ref != nil && ref.Kind != "HelmChart" {
		parts = append(parts, digest)
	}
	if chart := f.release.Spec.Chart; chart != nil {
		if chart.Spec.ReconcileStrategy == "Revision" && chart.Spec.SourceRef.Kind != "HelmRepository" {
			parts = append(parts, digest)
		}
		if len(chart.Spec.ValuesFiles) > 0 {
			parts = append(parts, "1")
		}
	}
	if len(parts) > 0 {
		version, _, _ := strings.Cut(c.Metadata.Version, "+")
		c.Metadata.Version = version + "+" + strings.Join(parts, ".")
	}
}

// Install implements Installer.
func (f *Flux) Install(ctx context.Context, t Target) (*manifest.Set, error) {
	if err := f.applyCRDs(ctx, t, f.release.GetInstall().CRDs, f.installsOnServer()); err != nil {
		return nil, err
	}
	return f.SDK4.Install(ctx, t)
}

// Upgrade implements Installer.
func (f *Flux) Upgrade(ctx context.Context, t Target) (*manifest.Set, error) {
	spec := f.release.GetUpgrade()
	if err := f.applyCRDs(ctx, t, spec.CRDs, f.appliesOnServer(spec.ServerSideApply)); err != nil {
		return nil, err
	}
	return f.SDK4.Upgrade(ctx, f.withOptions(t, spec.DisableWait, spec.DisableHooks))
}

// Rollback implements Rollbacker.
func (f *Flux) Rollback(ctx context.Context, t Target) error {
	spec := f.release.GetRollback()
	return f.SDK4.Rollback(ctx, f.withOptions(t, spec.DisableWait, spec.DisableHooks))
}

// skipsCRDs reports whether neither an install nor an upgrade applies crds/. Against Flux's documentation, the default for
// both is Create, and install.skipCRDs has no effect.
func (f *Flux) skipsCRDs() bool {
	return f.release.GetInstall().CRDs == helmv2.Skip && f.release.GetUpgrade().CRDs == helmv2.Skip
}

// applyCRDs applies the CRDs in crds/, and none of the other objects there. With server-side apply, the policy Create
// overwrites a CRD too.
func (f *Flux) applyCRDs(ctx context.Context, t Target, policy helmv2.CRDsPolicy, onServer bool) error {
	if policy == helmv2.Skip {
		return nil
	}
	client, err := clientset.NewForConfig(t.Config)
	if err != nil {
		return err
	}
	isLeftAlone := func(name string) bool {
		if onServer || policy == helmv2.CreateReplace {
			return false
		}
		_, err := client.ApiextensionsV1().CustomResourceDefinitions().Get(ctx, name, metav1.GetOptions{})
		return err == nil
	}
	set := &manifest.Set{}
	for _, doc := range t.Rendered.Docs {
		if doc.FromCRDs && kube.ObjectKind(doc.Unstructured) == kube.CRD && !isLeftAlone(doc.GetName()) {
			doc.Unstructured = doc.DeepCopy()
			doc.SetLabels(labels.Merge(doc.GetLabels(), originLabels(f.release)))
			set.Docs = append(set.Docs, doc)
		}
	}
	t.Rendered = set
	t.Install.NoWait = false
	t.Timeout = time.Minute
	_, err = new(Apply).Install(ctx, t)
	return err
}
