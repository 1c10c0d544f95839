package chart

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// An API server of EKS reports a version such as v1.34.3-eks-113cf36, and the minor version "34+". GKE does much the same.
const (
	managedVersionSuffix = "-eks-113cf36"
	managedMinorSuffix   = "+"
)

// HooksWithVersionSuffix returns where the hooks are written whose image would, on a managed cluster, have the suffix of the
// cluster's version in its tag.
func (r Release) HooksWithVersionSuffix(rendered *manifest.Set, kubernetes string) []record.Source {
	parsed, err := version.ParseMajorMinor(kubernetes)
	if err != nil || len(hooksWithImage(rendered, parsed.String())) == 0 {
		return nil
	}
	r.Template.managed = true
	managed, err := r.RenderOffline(kubernetes, nil)
	if err != nil {
		return nil
	}
	return slices.Concat(hooksWithImage(managed, managedVersionSuffix), hooksWithImage(managed, parsed.String()+managedMinorSuffix))
}

// hooksWithImage returns the sources of the hooks that have an image which contains a text.
func hooksWithImage(set *manifest.Set, text string) []record.Source {
	var sources []record.Source
	for _, doc := range set.Docs {
		if !kube.IsAwaitedHook(doc.Unstructured) {
			continue
		}
		pod := kube.PodTemplate(doc.Unstructured).Spec
		for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
			if strings.Contains(container.Image, text) {
				sources = append(sources, doc.Source)
			}
		}
	}
	return sources
}
