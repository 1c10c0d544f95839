package catalog

import "github.com/lifecycle/lifecycle/pkg/record"

// The names of the installers, as in record.Environment.
const (
	Helm     = "helm"
	Template = "template"
	// Apply is what plain manifests get. No scenario names it.
	Apply = "manifests"
)

// Installers says how each installer behaves.
var Installers = map[string]record.Traits{
	Helm:     {Title: "Helm", RunsHooks: true, HonoursKeep: true, StoresRelease: true, RendersTemplates: true, DefaultsNamespace: true},
	Template: {Title: "the installer", RendersTemplates: true},
	Apply:    {Title: "the installer", DefaultsNamespace: true},
}
