package argocd

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/pkg/util"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/appset"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/build"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// readKustomization builds a folder's kustomization. Argo CD first writes the source's options into that file; here they
// go into a copy in memory.
func (a *applicationReader) readKustomization(source Source, dir string) (p part, err error) {
	file := build.KustomizationIn(dir)
	if file == "" {
		return p, atKey(fmt.Errorf("it has kustomize options, but %s has no kustomization.yaml", source.Path), "kustomize")
	}
	p.Dir = dir
	p.paths = []string{dir}
	p.key = fmt.Sprint(dir, source.Kustomize)
	var overlay userfile.Overlay
	if !reflect.ValueOf(source.Kustomize).IsZero() {
		p.paths = nil
		if overlay, err = a.editKustomization(source, file); err != nil {
			return p, err
		}
	}
	p.Objects, err = manifest.LoadEdited(dir, []string{dir}, overlay)
	switch {
	case err == nil:
		for name := range p.Objects.Files {
			if !filepath.IsLocal(name) {
				a.addInputs(filepath.Join(dir, name))
			}
		}
		return p, nil
	case download.IsUnavailable(err):
		return p, appset.NotFollowed(fmt.Sprintf("a part of its kustomization cannot be reached: %s", err))
	case strings.Contains(err.Error(), "--enable-helm"):
		return p, appset.NotFollowed("its kustomization has helmCharts, for which kustomize would run Helm; name the chart itself")
	}
	return p, atKey(cmp.Or(gitops.FindMistake([]string{dir}), err), "path", source.Path)
}

// editKustomization returns an overlay in which a kustomization file has a source's options, as after "kustomize edit".
func (a *applicationReader) editKustomization(source Source, file string) (userfile.Overlay, error) {
	options := source.Kustomize
	text, err := userfile.Read(file)
	var k types.Kustomization
	if err = cmp.Or(err, k.Unmarshal(text)); err != nil {
		return nil, atKey(cmp.Or(gitops.FindMistake([]string{file}), err), "path", source.Path)
	}
	k.NamePrefix = cmp.Or(options.NamePrefix, k.NamePrefix)
	k.NameSuffix = cmp.Or(options.NameSuffix, k.NameSuffix)
	k.Namespace = cmp.Or(options.Namespace, k.Namespace)
	k.Patches = append(k.Patches, options.Patches...)
	k.BuildMetadata = ordered.Add(k.BuildMetadata, types.OriginAnnotations) // package manifest finds an object's file by it
	for _, image := range options.Images {
		k.Images = setImage(k.Images, a.expand(source, image))
	}
	for _, entry := range options.Replicas {
		k.Replicas = slices.DeleteFunc(k.Replicas, func(old types.Replica) bool { return old.Name == entry.Name })
		k.Replicas = append(k.Replicas, types.Replica{Name: entry.Name, Count: int64(entry.Count.IntValue())})
	}
	for _, component := range options.Components {
		dir := filepath.Join(filepath.Dir(file), component)
		a.addInputs(dir)
		if !options.IgnoreMissingComponents || gitops.Exists(dir) {
			k.Components = ordered.Add(k.Components, component)
		}
	}
	if err := a.addMetadata(&k, source); err != nil {
		return nil, err
	}

	edited, err := yaml.Marshal(k)
	resolved, linkErr := filepath.EvalSymlinks(file)
	return userfile.Overlay{resolved: string(edited)}, cmp.Or(err, linkErr)
}

// addMetadata adds a source's common labels and annotations to a kustomization.
func (a *applicationReader) addMetadata(k *types.Kustomization, source Source) error {
	options := source.Kustomize
	labels, annotations := maps.Clone(options.CommonLabels), maps.Clone(options.CommonAnnotations)
	for key, value := range labels {
		labels[key] = a.expand(source, value)
	}
	for key, value := range annotations {
		if options.CommonAnnotationsEnvsubst {
			annotations[key] = a.expand(source, value)
		}
	}
	if err := addPairs(&k.CommonAnnotations, annotations, options.ForceCommonAnnotations); err != nil {
		return atKey(err, "kustomize", "commonAnnotations")
	}
	if options.LabelWithoutSelector {
		k.Labels = append(k.Labels, types.Label{Pairs: labels, IncludeTemplates: options.LabelIncludeTemplates})
		return nil
	}
	//nolint:staticcheck // kustomize edit still writes this field
	return atKey(addPairs(&k.CommonLabels, labels, options.ForceCommonLabels), "kustomize", "commonLabels")
}

// addPairs adds labels or annotations to those of a kustomization. Only with force may they replace one.
func addPairs(existing *map[string]string, added map[string]string, force bool) error {
	merged := map[string]string{}
	maps.Copy(merged, *existing)
	for _, key := range slices.Sorted(maps.Keys(added)) {
		if _, isSet := merged[key]; isSet && !force {
			return fmt.Errorf("the kustomization already sets %.80q", key)
		}
		merged[key] = added[key]
	}
	*existing = merged
	return nil
}

// setImage does what "kustomize edit set image [OLD=]NAME[:TAG][@DIGEST]" does. A * keeps that part of the earlier entry.
func setImage(images []types.Image, argument string) []types.Image {
	var image types.Image
	if old, replacement, renames := strings.Cut(argument, "="); renames {
		image.Name = old
		image.NewName, image.NewTag, image.Digest = util.SplitImageName(replacement)
	} else {
		image.Name, image.NewTag, image.Digest = util.SplitImageName(argument)
	}
	var earlier types.Image
	if i := slices.IndexFunc(images, func(other types.Image) bool { return other.Name == image.Name }); i >= 0 {
		earlier = images[i]
		images = slices.Delete(images, i, i+1)
	}
	orEarlier := func(given, was string) string { return strings.Replace(given, "*", was, 1) }
	image.NewName = orEarlier(image.NewName, earlier.NewName)
	image.NewTag = orEarlier(image.NewTag, earlier.NewTag)
	image.Digest = orEarlier(image.Digest, earlier.Digest)
	return append(images, image)
}
