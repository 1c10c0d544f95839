package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/kustomize"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/kio"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// postRenderer does what Flux does to every rendering. It applies a HelmRelease's patches and common metadata,
// and adds the labels that name the HelmRelease.
type postRenderer struct{ release *helmv2.HelmRelease }

// UnreadableError names a rendered object that Helm accepts, but that Flux's post-renderer cannot parse.
type UnreadableError struct {
	Object record.Ref
	error
}

func originLabels(release *helmv2.HelmRelease) map[string]string {
	return map[string]string{
		kube.HelmRelease.Group + "/name":      release.Name,
		kube.HelmRelease.Group + "/namespace": release.Namespace,
	}
}

func (p postRenderer) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	objects, err := readStrictly(rendered.Bytes())
	if err != nil {
		return nil, err
	}
	for _, step := range p.release.Spec.PostRenderers {
		if step.Kustomize != nil && objects.Size() > 0 {
			if objects, err = patched(objects, step.Kustomize); err != nil {
				return nil, fmt.Errorf("postRenderers: %w", err)
			}
		}
	}
	common := cmp.Or(p.release.Spec.CommonMetadata, &helmv2.CommonMetadata{})
	for _, object := range objects.Resources() {
		err = errors.Join(err,
			object.SetLabels(labels.Merge(labels.Merge(object.GetLabels(), common.Labels), originLabels(p.release))),
			object.SetAnnotations(labels.Merge(object.GetAnnotations(), common.Annotations)))
	}
	text, encodeErr := objects.AsYaml()
	return bytes.NewBuffer(text), errors.Join(err, encodeErr)
}

// readStrictly parses objects as kustomize does. It takes them one by one, so that an error can name its object.
func readStrictly(text []byte) (resmap.ResMap, error) {
	nodes, err := kio.FromBytes(text)
	if err != nil {
		return nil, err
	}
	factory := resmap.NewFactory(provider.NewDefaultDepProvider().GetResourceFactory())
	all := resmap.New()
	for _, node := range nodes {
		kind := schema.FromAPIVersionAndKind(node.GetApiVersion(), node.GetKind()).GroupKind()
		ref := kube.RefTo(kind, node.GetNamespace(), node.GetName())
		if ref.Name == "" {
			ref.Name, _ = node.GetString("metadata.generateName") // it may have neither
		}
		one, err := factory.NewResMapFromBytes([]byte(node.MustString()))
		if err == nil {
			_, err = one.AsYaml()
		}
		if err == nil {
			err = all.AppendAll(one)
		}
		if err != nil {
			// The error quotes the object, which may be a Secret, so only its cause is kept.
			_, cause, isYAML := strings.Cut(err.Error(), "unmarshal errors:")
			if !isYAML {
				cause, _, _ = strings.Cut(err.Error(), " in object ")
			}
			return nil, UnreadableError{ref, fmt.Errorf("%s: %s", ref, strings.TrimSpace(cause))}
		}
	}
	return all, nil
}

// patched returns the objects with a post-renderer's patches and images applied.
func patched(objects resmap.ResMap, with *helmv2.Kustomize) (resmap.ResMap, error) {
	text, err := objects.AsYaml()
	if err != nil {
		return nil, err
	}
	kustomization, err := json.Marshal(struct {
		Resources []string          `json:"resources"`
		Patches   []kustomize.Patch `json:"patches,omitempty"`
		Images    []kustomize.Image `json:"images,omitempty"`
	}{[]string{"rendered.yaml"}, with.Patches, with.Images})
	if err != nil {
		return nil, err
	}
	files := filesys.MakeFsInMemory()
	if err := errors.Join(files.WriteFile("rendered.yaml", text), files.WriteFile("kustomization.yaml", kustomization)); err != nil {
		return nil, err
	}
	return krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, ".")
}
