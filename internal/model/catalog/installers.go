package catalog

import "github.com/lifecycle/lifecycle/pkg/record"

// The names of the installers, as in record.Environment.
const (
	Helm     = "helm"
	Flux     = "flux"
	ArgoCD   = "argocd"
	Template = "template"
	// Apply is the installer for plain manifests. A scenario cannot choose it by name.
	Apply = "manifests"
)

// Installers maps each installer's name to its traits, which say how that installer behaves.
var Installers = map[string]record.Traits{
	Helm: {Title: "Helm", RunsHooks: true, HonoursKeep: true, StoresRelease: true, RendersTemplates: true, DefaultsNamespace: true},
	Flux: {
		Title: "Flux", RunsHooks: true, HonoursKeep: true, StoresRelease: true, RendersTemplates: true, DefaultsNamespace: true,
		Reconciles: true,
	},
	ArgoCD: {
		Title: "Argo CD", RunsHooks: true, HonoursKeep: true, RendersTemplates: true, DefaultsNamespace: true, Reconciles: true,
		AppliesWithoutHelm: true, RendersOffline: true, AppliesClientSide: true, WaitsForHealth: true,
		HasOwnHookAnnotation: true, RunsHooksOnEverySync: true, StartsHooksTogether: true, NeverTimesOut: true,
		DeletesInForeground: true, KeepsCRDs: true, OrdersRemovals: true,
	},
	Template: {Title: "the installer", RendersTemplates: true},
	Apply:    {Title: "the installer", DefaultsNamespace: true},
}

// InstallerNames returns the installers that a scenario or a flag may choose.
func InstallerNames() []string { return []string{Helm, Flux, ArgoCD, Template} }
