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

// postRenderer is Flux's, which always runs: a HelmRelease's patches, its common metadata, and the labels that name it.
type postRenderer struct{ release *helmv2.HelmRelease }

// UnreadableError is a rendered object that Helm takes and Flux's post-renderer does not.
type UnreadableError struct {
	Object record.Ref
	error
}

func originLabels(release *helmv2.HelmRelease) map[string]string {
	return map[string]string{kube.HelmRelease.Group + "/name": release.Name, kube.HelmRelease.Group + "/namespace": release.Namespace}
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
	text, unwritten := objects.AsYaml()
	return bytes.NewBuffer(text), errors.Join(err, unwritten)
}

// readStrictly reads objects as kustomize does, one by one, so that an error has its object.
func readStrictly(text []byte) (resmap.ResMap, error) {
	nodes, err := kio.FromBytes(text)
	if err != nil {
		return nil, err
	}
	factory, all := resmap.NewFactory(provider.NewDefaultDepProvider().GetResourceFactory()), resmap.New()
	for _, node := range nodes {
		ref := record.Ref{Group: schema.FromAPIVersionAndKind(node.GetApiVersion(), "").Group, Kind: node.GetKind(), Namespace: node.GetNamespace(), Name: node.GetName()}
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
			// Its text may be a Secret's, so only the cause is kept.
			_, cause, isYAML := strings.Cut(err.Error(), "unmarshal errors:")
			if !isYAML {
				cause, _, _ = strings.Cut(err.Error(), " in object ")
			}
			return nil, UnreadableError{ref, fmt.Errorf("%s: %s", ref, strings.TrimSpace(cause))}
		}
	}
	return all, nil
}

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
	files := filesys.MakeFsInMemory()
	if err := errors.Join(err, files.WriteFile("rendered.yaml", text), files.WriteFile("kustomization.yaml", kustomization)); err != nil {
		return nil, err
	}
	return krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, ".")
}
