package release

import (
	"cmp"
	"context"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/argocd"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Helm is the user's choice of Helm. The zero value means the Helm 3 library.
type Helm struct {
	// Program is the one of --helm-binary, or nil. It applies only to the installer "helm".
	Program *install.Program
	// UseSDK4 selects the Helm 4 library, for "helm" and for the rendering of "argocd".
	UseSDK4 bool
}

// VersionFor returns the version of the Helm that does the work under an installer.
func (h Helm) VersionFor(installer string) string {
	switch {
	case installer == catalog.Flux, installer == catalog.ArgoCD && h.UseSDK4:
		return install.SDK4Version()
	case installer != catalog.Helm: // the chart is rendered with the Helm 3 library
		return install.SDKVersion()
	case h.Program != nil:
		return h.Program.Version
	case h.UseSDK4:
		return install.SDK4Version()
	}
	return install.SDKVersion()
}

// newInstaller returns the bundle's installer, and completes the release's target for it.
func (r *Release) newInstaller(ctx context.Context, env Environment) install.Installer {
	switch installer := r.Bundle.Installer; {
	case installer == catalog.Flux:
		return r.newFlux(ctx, env.Namespaces.Main)
	case installer == catalog.ArgoCD:
		r.rendersWithHelm4 = env.Helm.UseSDK4
		return r.newArgoCD()
	case installer != catalog.Helm:
		return &install.Apply{}
	case env.Helm.Program != nil:
		program := *env.Helm.Program
		program.Dir = env.TempDir
		return &program
	case env.Helm.UseSDK4:
		return install.SDK4{}
	}
	return install.SDK{}
}

// newFlux returns the installer of the bundle's HelmRelease or, if it has none, of one with Flux's defaults.
func (r *Release) newFlux(ctx context.Context, mainNamespace string) *install.Flux {
	hr := kube.Decode[helmv2.HelmRelease](r.Bundle.Declared.Object)
	hr.Name = cmp.Or(hr.Name, r.Name)
	hr.Namespace = cmp.Or(hr.Namespace, r.Namespace)
	if r.Party == record.PartyNeighbour && r.Namespace != mainNamespace { // it must not share the first release's storage
		hr.Namespace = r.Namespace
		hr.Spec.StorageNamespace = ""
	}
	r.target.StorageNamespace = hr.GetStorageNamespace()
	if hr.Spec.ServiceAccountName != "" {
		r.impersonate(ctx, kube.RefTo(kube.ServiceAccount, hr.Namespace, hr.Spec.ServiceAccountName))
	}
	return install.NewFlux(hr)
}

// impersonate has the installer act as a ServiceAccount, if that exists.
func (r *Release) impersonate(ctx context.Context, account record.Ref) {
	_, err := r.session.Typed.CoreV1().ServiceAccounts(account.Namespace).Get(ctx, account.Name, metav1.GetOptions{})
	if err != nil {
		r.session.Log.Unchecked(record.GapNotProvoked,
			"%s was installed with all rights: %s, which Flux would act as, is not among its files", r.Name, account)
		return
	}
	r.target.Config.Impersonate = rest.ImpersonationConfig{UserName: kube.UserNameOf(account)}
}

func (r *Release) newArgoCD() *install.ArgoCD {
	// Releases in different namespaces may have one name, but Applications may not.
	argo := &install.ArgoCD{Application: r.Namespace + "_" + r.Name}
	app := kube.Decode[argocd.Application](r.Bundle.Declared.Object)
	argo.Options = app.Spec.SyncPolicy.SyncOptions
	argo.NoPrune = !app.Prunes()
	if gap := r.Bundle.Declared.Sync.UnlessNamespaceRendered; gap != "" && !plan.CreatesNamespace(r.Bundle.Objects, r.Namespace) {
		r.session.Log.Unchecked(record.GapNotFollowed, "%s", gap)
	}
	r.target.Live = r.liveObjects
	return argo
}

// liveObjects returns the objects that the session knows to exist.
func (r *Release) liveObjects(ctx context.Context) ([]*unstructured.Unstructured, error) {
	if err := r.session.Sync(ctx); err != nil {
		return nil, err
	}
	var live []*unstructured.Unstructured
	for _, o := range r.session.View().Objects {
		if o.Survived() {
			live = append(live, o.Live)
		}
	}
	return live, nil
}
