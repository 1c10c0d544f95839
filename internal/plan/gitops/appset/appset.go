// Package appset makes the Applications of an Argo CD ApplicationSet, as Argo CD's controller would.
//
// It runs the generators list, git, clusters, matrix and merge. The git generator reads a folder on disk, and the cluster
// generator knows one cluster.
package appset

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"dario.cat/mergo"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// Environment is what generators look at.
type Environment struct {
	Cluster Cluster
	// Checkout returns the folder that holds a revision of a Git repository.
	Checkout func(repoURL, revision string) (dir string, err error)
}

// Expansion is the result of an ApplicationSet.
type Expansion struct {
	Applications []Application
	// LeftOut says, for each generator or Application that gave nothing here and might elsewhere, why.
	LeftOut []string
}

// Application is an Application that an ApplicationSet makes.
type Application struct {
	*unstructured.Unstructured
	// Files are those from which a git generator took its parameters.
	Files []string
}

// KeyError is a mistake under one key of an ApplicationSet.
type KeyError struct {
	Err error
	// Path lists the keys from the object's root, without the indexes of lists.
	Path []string
}

func (e KeyError) Error() string { return e.Err.Error() }
func (e KeyError) Unwrap() error { return e.Err }

// under puts keys in front of the path of an error, which may be nil.
func under(err error, keys ...string) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[KeyError](err); ok {
		return KeyError{inner.Err, slices.Concat(keys, inner.Path)}
	}
	return KeyError{err, keys}
}

// NotFollowed is an error that says why a generator cannot run here, though it may be valid.
type NotFollowed string

func (e NotFollowed) Error() string { return string(e) }

// Spec holds the fields of an ApplicationSet that decide on its Applications.
type Spec struct {
	GoTemplate        bool
	GoTemplateOptions []string
	Generators        []map[string]any
	Template          map[string]any
	TemplatePatch     string
	SyncPolicy        struct{ PreserveResourcesOnDeletion bool }
}

// Expand returns the Applications of an ApplicationSet in a namespace. An error is a KeyError.
func Expand(spec Spec, namespace string, env Environment) (Expansion, error) {
	for _, option := range spec.GoTemplateOptions {
		if !slices.Contains(templateOptions, option) {
			return Expansion{}, under(fmt.Errorf("unknown template option %.80q", option), "spec", "goTemplateOptions")
		}
	}
	if len(spec.Generators) == 0 {
		return Expansion{}, under(errors.New("it has no generators"), "spec")
	}
	e := &expander{spec: spec, namespace: namespace, env: env}
	for _, generator := range spec.Generators {
		if err := e.addApplicationsOf(generator); err != nil {
			return Expansion{}, err
		}
	}
	named := map[string]bool{}
	for _, app := range e.result.Applications {
		if named[app.GetName()] {
			err := fmt.Errorf("it makes two Applications named %.80q", app.GetName())
			return Expansion{}, under(err, "spec", "template", "metadata", "name")
		}
		named[app.GetName()] = true
	}
	return e.result, nil
}

// expander holds the state of one call of Expand.
type expander struct {
	spec      Spec
	namespace string
	env       Environment
	result    Expansion
	// unmatched is the first selector of the current generator that the cluster does not match, or "".
	unmatched string
}

// addApplicationsOf adds the Applications of an entry of spec.generators to the result.
func (e *expander) addApplicationsOf(generator map[string]any) error {
	e.unmatched = ""
	sets, err := e.generate(generator)
	if reason, ok := errors.AsType[NotFollowed](err); ok {
		e.leaveOut(string(reason))
		return nil
	}
	if err != nil {
		return under(err, "spec", "generators")
	}
	if len(sets) == 0 && e.unmatched != "" {
		e.leaveOut(fmt.Sprintf("it selects clusters with %s; %s", e.unmatched, adviceToDescribeCluster))
	}
	template, err := e.templateOf(generator)
	if err != nil {
		return under(err, "spec", "template")
	}
	for _, set := range sets {
		app, err := e.newApplication(template, set.values)
		if reason, ok := errors.AsType[NotFollowed](err); ok {
			e.leaveOut(string(reason))
			continue
		}
		if err != nil {
			return err
		}
		e.result.Applications = append(e.result.Applications, Application{app, set.files})
	}
	return nil
}

func (e *expander) leaveOut(reason string) { e.result.LeftOut = ordered.Add(e.result.LeftOut, reason) }

// templateOf returns a generator's own template, with what it leaves empty taken from the ApplicationSet's.
func (e *expander) templateOf(generator map[string]any) (map[string]any, error) {
	template := map[string]any{}
	for kind := range generator {
		if own, found, _ := unstructured.NestedMap(generator, kind, "template"); found {
			template = own
		}
	}
	return template, mergo.Merge(&template, runtime.DeepCopyJSON(e.spec.Template))
}

// newApplication fills in a template with one set of parameters.
func (e *expander) newApplication(template, parameters map[string]any) (*unstructured.Unstructured, error) {
	r := e.newRenderer(parameters)
	fields, err := r.fillMap(template)
	if missing := r.lackedByCluster(); missing != nil {
		return nil, missing
	}
	if err != nil {
		return nil, under(err, "spec", "template")
	}
	app := &unstructured.Unstructured{Object: fields}
	app.SetGroupVersionKind(kube.Application.WithVersion("v1alpha1"))
	if len(app.GetFinalizers()) == 0 && !e.spec.SyncPolicy.PreserveResourcesOnDeletion {
		app.SetFinalizers([]string{kube.ResourcesFinalizer})
	}
	if e.spec.TemplatePatch != "" {
		err = r.applyPatch(app, e.spec.TemplatePatch)
	}
	if missing := r.lackedByCluster(); missing != nil {
		return nil, missing
	}
	if err != nil {
		return nil, under(err, "spec", "templatePatch")
	}
	if app.GetName() == "" {
		return nil, under(errors.New("its template gives an Application no name"), "spec", "template", "metadata")
	}
	app.SetNamespace(e.namespace)
	return app, nil
}

// applyPatch fills in a templatePatch, and merges it into an Application. Of lists, only the finalizers add up.
func (r *renderer) applyPatch(app *unstructured.Unstructured, template string) error {
	text, err := r.fillText(template)
	if err != nil {
		return err
	}
	var fields map[string]any
	if err := yaml.Unmarshal([]byte(text), &fields); err != nil || fields == nil {
		return err
	}
	patch, _ := json.Marshal(fields) // both were read from YAML
	original, _ := app.MarshalJSON()
	patched, err := jsonpatch.MergePatch(original, patch)
	if err != nil {
		return err
	}
	finalizers, project := app.GetFinalizers(), kube.Field(app, "spec", "project")
	if err := app.UnmarshalJSON(patched); err != nil {
		return err
	}
	if app.GetFinalizers() != nil {
		app.SetFinalizers(ordered.Add(app.GetFinalizers(), finalizers...))
	}
	return unstructured.SetNestedField(app.Object, project, "spec", "project") // a patch may not change the project
}
