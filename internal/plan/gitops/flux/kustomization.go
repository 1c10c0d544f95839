package flux

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/build"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Kustomization is a Flux Kustomization: a folder that Flux builds with kustomize, and applies.
type Kustomization struct {
	ID gitops.ID
	// Dir is the folder. Locate sets it.
	Dir string
	// Notes hold what Locate and Build have guessed, left out and read.
	gitops.Notes

	object *unstructured.Unstructured
	spec   kustomizev1.KustomizationSpec
	// root is the folder of the source.
	root string
	// variables are those of spec.postBuild. Build sets them.
	variables variables
}

// NewKustomization validates and decodes a Flux Kustomization.
func NewKustomization(u *unstructured.Unstructured) (*Kustomization, error) {
	ignoredKeys, err := gitops.Validate(u)
	if err != nil {
		return nil, err
	}
	typed, _, err := gitops.Decode[kustomizev1.Kustomization](u)
	if err != nil {
		return nil, err
	}
	if typed.Spec.SourceRef.Name == "" {
		return nil, gitops.AtKey(errors.New("it has no spec.sourceRef"), "spec")
	}
	k := &Kustomization{ID: gitops.IDOf(u), object: u, spec: typed.Spec}
	r := newReader(u, gitops.Finder{})
	for _, key := range ignoredKeys {
		r.notFollowed("has the key %s, which is not known here and was ignored", key)
	}
	if k.spec.Suspend {
		r.notFollowed("is suspended, and was run as if it were not")
	}
	k.Notes = r.Notes
	return k, nil
}

// Path returns spec.path.
func (k *Kustomization) Path() string { return k.spec.Path }

// DependsOn returns the Kustomizations that must be ready before this one is applied.
func (k *Kustomization) DependsOn() []gitops.ID {
	var ids []gitops.ID
	for _, dependency := range k.spec.DependsOn {
		ids = append(ids, k.reference(k.ID.Kind, dependency.Namespace, dependency.Name))
	}
	return ids
}

// WaitsForObjects reports whether the Kustomization is ready only once its objects are.
func (k *Kustomization) WaitsForObjects() bool { return k.spec.Wait || len(k.spec.HealthChecks) > 0 }

// References returns the objects that Locate and Build will look for.
func (k *Kustomization) References() []gitops.ID {
	var ids []gitops.ID
	switch source := k.source(); {
	case source.Kind == "ExternalArtifact":
		ids = append(ids, k.reference(ArtifactGenerator, source.Namespace, source.Name))
	case source.Name != bootstrapSource:
		ids = append(ids, source)
	}
	if k.spec.PostBuild != nil {
		for _, from := range k.spec.PostBuild.SubstituteFrom {
			ids = append(ids, k.reference(from.Kind, "", from.Name))
		}
	}
	return ids
}

func (k *Kustomization) source() gitops.ID {
	ref := k.spec.SourceRef
	return k.reference(ref.Kind, ref.Namespace, ref.Name)
}

// reference returns the ID of an object, which by default is in the Kustomization's own namespace.
func (k *Kustomization) reference(kind, namespace, name string) gitops.ID {
	if namespace == "" {
		namespace = k.ID.Namespace
	}
	return gitops.ID{Kind: kind, Namespace: namespace, Name: name}
}

// Keeps reports whether Flux leaves an object on the cluster because of the object's own label or annotation.
func Keeps(u *unstructured.Unstructured) bool {
	return hasSetting(u, "prune", kustomizev1.DisabledValue)
}

func hasSetting(u *unstructured.Unstructured, name, value string) bool {
	key := gitops.FluxKustomization.Group + "/" + name
	return u.GetLabels()[key] == value || u.GetAnnotations()[key] == value
}

// PruneGaps returns a gap if removing the Kustomization's files from the repository would leave its objects.
func (k *Kustomization) PruneGaps() []record.Gap {
	r := newReader(k.object, gitops.Finder{})
	const consequence = "so Flux uninstalls nothing when %s; it was run as if its objects were deleted by hand"
	switch {
	case !k.spec.Prune:
		r.notFollowed("does not set prune, "+consequence, "a file is removed")
	case k.spec.DeletionPolicy == kustomizev1.DeletionPolicyOrphan:
		r.notFollowed("has the deletionPolicy Orphan, "+consequence, "it is removed")
	}
	return r.Gaps
}

// Locate finds the Kustomization's folder.
func (k *Kustomization) Locate(finder gitops.Finder) error {
	r := newReader(k.object, finder)
	found, err := r.locate(k.source(), k.spec.Path)
	k.Add(r.Notes)
	if err != nil {
		return gitops.AtKey(err, "spec", "path")
	}
	if k.root, err = filepath.EvalSymlinks(found.root); err != nil {
		return err
	}
	k.Dir, err = filepath.EvalSymlinks(found.path)
	return err
}

// Built is the outcome of a build.
type Built struct {
	// Set holds the objects as Flux would apply them, but with the encrypted values as they are.
	Set *manifest.Set
	*build.Result
}

// Build builds the folder that Locate has found. The set names its files relative to base.
func (k *Kustomization) Build(builder *build.Builder, finder gitops.Finder, base string) (*Built, error) {
	r := newReader(k.object, finder)
	defer func() { k.Add(r.Notes) }()
	for _, component := range k.spec.Components {
		if !k.spec.IgnoreMissingComponents && !gitops.Exists(filepath.Join(k.Dir, component)) {
			err := fmt.Errorf("the component %s: no such folder, counting from spec.path", component)
			return nil, gitops.AtKey(err, "spec", "components", component)
		}
	}
	var err error
	if k.variables, err = r.loadVariables(k); err != nil {
		return nil, err
	}
	spec, _ := k.object.Object["spec"].(map[string]any)
	result, err := builder.Build(build.Options{Dir: k.Dir, Root: k.root, Spec: spec})
	if err != nil {
		return nil, gitops.AtKey(err, "spec", "path")
	}
	for i, object := range result.Objects {
		if result.Objects[i].Text, err = k.variables.substitute(object.Text); err != nil {
			return nil, gitops.AtKey(fmt.Errorf("in %s: %w", userfile.Display(object.Source), err), "spec", "postBuild")
		}
	}
	set, err := build.NewSet(base, result.Objects)
	if err != nil {
		return nil, gitops.AtKey(fmt.Errorf("once its variables are replaced: %w", err), "spec", "postBuild")
	}
	set.Docs = slices.DeleteFunc(set.Docs, func(doc manifest.Doc) bool {
		return hasSetting(doc.Unstructured, "ssa", kustomizev1.IgnoreValue)
	})
	for _, doc := range set.Docs {
		k.addMetadata(doc.Unstructured)
	}
	return &Built{set, result}, nil
}

// addMetadata adds spec.commonMetadata, and the labels by which Flux knows an object as its own.
func (k *Kustomization) addMetadata(u *unstructured.Unstructured) {
	if common := k.spec.CommonMetadata; common != nil {
		u.SetLabels(labels.Merge(u.GetLabels(), common.Labels))
		if len(common.Annotations) > 0 {
			u.SetAnnotations(labels.Merge(u.GetAnnotations(), common.Annotations))
		}
	}
	group := gitops.FluxKustomization.Group
	u.SetLabels(labels.Merge(u.GetLabels(), labels.Set{group + "/name": k.ID.Name, group + "/namespace": k.ID.Namespace}))
}
