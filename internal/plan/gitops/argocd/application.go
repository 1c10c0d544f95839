package argocd

import (
	"encoding/json"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/kustomize/api/types"
)

// Application holds the fields of an Argo CD Application that affect an install or an uninstall.
type Application struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Project        string
		Source         *Source
		Sources        []Source
		SourceHydrator struct{ DrySource *Source }
		Destination    struct{ Namespace string }
		SyncPolicy     struct {
			Automated *struct {
				Enabled *bool
				Prune   bool
			}
			SyncOptions              []string
			ManagedNamespaceMetadata struct{ Labels, Annotations map[string]string }
		}
	}
}

// Prunes reports whether a sync deletes what the sources no longer have. A sync by hand is taken to do so.
func (a *Application) Prunes() bool {
	automated := a.Spec.SyncPolicy.Automated
	return automated == nil || automated.Prune || automated.Enabled != nil && !*automated.Enabled
}

// sources returns the Application's sources, and the path of the key that holds them.
func (a *Application) sources() (sources []Source, key []string) {
	switch spec := a.Spec; {
	case spec.SourceHydrator.DrySource != nil:
		return []Source{*spec.SourceHydrator.DrySource}, []string{"spec", "sourceHydrator", "drySource"}
	case len(spec.Sources) == 0 && spec.Source != nil:
		return []Source{*spec.Source}, []string{"spec", "source"}
	}
	return a.Spec.Sources, []string{"spec", "sources"}
}

// Source says where some of an Application's objects come from.
type Source struct {
	RepoURL        string           `json:"repoURL"`
	Path           string           `json:"path"`
	Chart          string           `json:"chart"`
	TargetRevision string           `json:"targetRevision"`
	Ref            string           `json:"ref"`
	Helm           helmOptions      `json:"helm,omitzero"`
	Kustomize      kustomizeOptions `json:"kustomize,omitzero"`
	Directory      directoryOptions `json:"directory,omitzero"`
	Plugin         *struct {
		Name string `json:"name"`
	} `json:"plugin,omitempty"`
}

// hasRemoteChart reports whether the source is a chart in a Helm repository or an OCI registry.
func (s Source) hasRemoteChart() bool {
	return s.Chart != "" || strings.HasPrefix(s.RepoURL, "oci://")
}

// chosenTools returns the keys of the tools for which the source has options.
func (s Source) chosenTools() []string {
	var tools []string
	options := []any{s.Helm, s.Kustomize, s.Directory, s.Plugin}
	for i, tool := range []string{"helm", "kustomize", "directory", "plugin"} {
		if !reflect.ValueOf(options[i]).IsZero() {
			tools = append(tools, tool)
		}
	}
	return tools
}

type helmOptions struct {
	ReleaseName             string          `json:"releaseName"`
	Namespace               string          `json:"namespace"`
	ValueFiles              []string        `json:"valueFiles"`
	IgnoreMissingValueFiles bool            `json:"ignoreMissingValueFiles"`
	Values                  string          `json:"values"`
	ValuesObject            json.RawMessage `json:"valuesObject,omitempty"`
	Parameters              []parameter     `json:"parameters"`
	FileParameters          []fileParameter `json:"fileParameters"`
	SkipCrds                bool            `json:"skipCrds"`
	SkipSchemaValidation    bool            `json:"skipSchemaValidation"`
	KubeVersion             string          `json:"kubeVersion"`
	APIVersions             []string        `json:"apiVersions"`
}

type parameter struct {
	Name        string `json:"name"`
	Value       string `json:"value"`
	ForceString bool   `json:"forceString"`
}

type fileParameter struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

type kustomizeOptions struct {
	NamePrefix                string            `json:"namePrefix"`
	NameSuffix                string            `json:"nameSuffix"`
	Namespace                 string            `json:"namespace"`
	Images                    []string          `json:"images"`
	Replicas                  []replicas        `json:"replicas"`
	Patches                   []types.Patch     `json:"patches"`
	Components                []string          `json:"components"`
	IgnoreMissingComponents   bool              `json:"ignoreMissingComponents"`
	CommonLabels              map[string]string `json:"commonLabels"`
	ForceCommonLabels         bool              `json:"forceCommonLabels"`
	LabelWithoutSelector      bool              `json:"labelWithoutSelector"`
	LabelIncludeTemplates     bool              `json:"labelIncludeTemplates"`
	CommonAnnotations         map[string]string `json:"commonAnnotations"`
	ForceCommonAnnotations    bool              `json:"forceCommonAnnotations"`
	CommonAnnotationsEnvsubst bool              `json:"commonAnnotationsEnvsubst"`
}

type replicas struct {
	Name  string             `json:"name"`
	Count intstr.IntOrString `json:"count"`
}

type directoryOptions struct {
	Recurse bool   `json:"recurse"`
	Include string `json:"include"`
	Exclude string `json:"exclude"`
	Jsonnet struct {
		ExtVars []jsonnetVariable `json:"extVars"`
		TLAs    []jsonnetVariable `json:"tlas"`
		Libs    []string          `json:"libs"`
	} `json:"jsonnet"`
}

type jsonnetVariable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Code  bool   `json:"code"`
}
