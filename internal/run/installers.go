package run

import (
	"cmp"
	"context"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// helmVersion returns that of the Helm which an installer uses.
func (r *Runner) helmVersion(installer string) string {
	switch {
	case installer == catalog.Flux, r.options.HelmVersion == "4" && installer != catalog.ArgoCD && installer != catalog.Template:
		return install.SDK4Version()
	case r.program != nil && installer != catalog.ArgoCD:
		return r.program.Version
	}
	return install.SDKVersion()
}

// setInstaller gives a release whose target has its names and its proxy the installer of a bundle.
func (r *release) setInstaller(ctx context.Context, b *bundle) {
	l := r.lifecycle
	switch {
	case b.installer == catalog.Flux:
		r.installer = install.NewFlux(r.helmRelease(ctx, b))
	case b.installer == catalog.ArgoCD:
		// No two Applications have one name, as two releases in different namespaces may.
		argo := &install.ArgoCD{Application: r.target.Namespace + "_" + r.target.Release.Release}
		if spec := kube.Decode[gitops.Application](b.declared.Object).Spec; spec.Source != nil {
			argo.SkipCRDs, argo.Options = spec.Source.Helm.SkipCrds, spec.SyncPolicy.SyncOptions
			argo.NoPrune = spec.SyncPolicy.Automated != nil && !spec.SyncPolicy.Automated.Prune
		}
		if r.installer, r.target.Live = argo, l.session.live; l.runner.argoCD != nil {
			r.installer = l.runner.argoCD(argo)
		}
	case b.installer != catalog.Helm:
		r.installer = &install.Apply{}
	case l.program != nil:
		r.installer = &install.Program{Path: l.program.Path, Version: l.program.Version, Dir: l.cluster.dir.Path}
	case l.options.HelmVersion == "4":
		r.installer = install.SDK4{}
	default:
		r.installer = install.SDK{}
	}
}

// helmRelease returns a bundle's HelmRelease, or the plainest that would install it, and has the target follow it.
func (r *release) helmRelease(ctx context.Context, b *bundle) *helmv2.HelmRelease {
	hr, t := kube.Decode[helmv2.HelmRelease](b.declared.Object), &r.target
	if hr.Name, hr.Namespace = cmp.Or(hr.Name, t.Release.Release), cmp.Or(hr.Namespace, t.Namespace); r.party == record.PartyNeighbour && t.Namespace != r.lifecycle.namespace {
		hr.Namespace, hr.Spec.StorageNamespace = t.Namespace, ""
	}
	t.StorageNamespace = hr.GetStorageNamespace()
	if name := hr.Spec.ServiceAccountName; name != "" {
		account := kube.RefTo(kube.ServiceAccount, hr.Namespace, name)
		if _, err := r.lifecycle.session.typed.CoreV1().ServiceAccounts(hr.Namespace).Get(ctx, name, metav1.GetOptions{}); err == nil {
			t.Config.Impersonate = rest.ImpersonationConfig{UserName: kube.UserNameOf(account)}
		} else {
			r.lifecycle.log.unchecked(record.GapNotProvoked, "%s was installed with all rights: %s, which Flux would act as, is not among its files", t.Release.Release, account)
		}
	}
	return hr
}

// live returns the objects that the session knows to be there.
func (s *session) live(ctx context.Context) (all []*unstructured.Unstructured, _ error) {
	if err := s.Sync(ctx); err != nil {
		return nil, err
	}
	for _, o := range s.View().Objects {
		if o.Survived() {
			all = append(all, o.Live)
		}
	}
	return all, nil
}
