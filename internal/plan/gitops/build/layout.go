package build

import (
	"path/filepath"
	"slices"
	"strings"

	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Layout holds the kustomizations of a build, in the order in which they were read.
type Layout []Kustomization

// Kustomization holds the local files that one kustomization refers to. A folder is given by its kustomization file.
// All paths are absolute.
type Kustomization struct {
	File string
	// IsComponent is set for a kustomize Component.
	IsComponent bool
	// Resources give objects. Components give objects too, and may change those of the kustomization that lists them.
	Resources, Components []string
	// Settings are the other files, such as patches and the inputs of generators.
	Settings []string
}

// ReadKustomization returns what a kustomization file refers to. It reads as much of a broken one as it can.
func ReadKustomization(file string) Kustomization {
	var parsed types.Kustomization
	text, _ := userfile.Read(file)
	if parsed.Unmarshal(text) != nil {
		// Most likely it is meant to list the files beside it.
		neighbours, _ := filepath.Glob(filepath.Join(filepath.Dir(file), "*.y*ml"))
		return Kustomization{File: file, Resources: slices.DeleteFunc(neighbours, isKustomization)}
	}
	return describe(file, &parsed)
}

func describe(file string, k *types.Kustomization) Kustomization {
	settings := slices.Concat(k.Crds, k.Configurations, k.Generators, k.Transformers, []string{k.OpenAPI["path"]})
	//nolint:staticcheck // kustomize still reads the deprecated fields
	patches, mergePatches, bases := slices.Concat(k.Patches, k.PatchesJson6902), k.PatchesStrategicMerge, k.Bases
	for _, patch := range patches {
		settings = append(settings, patch.Path)
	}
	for _, patch := range mergePatches {
		settings = append(settings, string(patch))
	}
	for _, replacement := range k.Replacements {
		settings = append(settings, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		settings = append(settings, generatorFiles(generator.KvPairSources)...)
	}
	for _, generator := range k.SecretGenerator {
		settings = append(settings, generatorFiles(generator.KvPairSources)...)
	}
	dir := filepath.Dir(file)
	return Kustomization{
		File:        file,
		IsComponent: k.Kind == types.ComponentKind,
		Resources:   localFiles(dir, slices.Concat(k.Resources, bases)),
		Components:  localFiles(dir, k.Components),
		Settings:    localFiles(dir, settings),
	}
}

func generatorFiles(sources types.KvPairSources) []string {
	files := append(slices.Clone(sources.EnvSources), sources.EnvSource)
	for _, entry := range sources.FileSources { // "PATH" or "KEY=PATH"
		files = append(files, entry[strings.Index(entry, "=")+1:])
	}
	return files
}

// localFiles returns the files that those entries of a kustomization stand for which exist on disk.
func localFiles(dir string, entries []string) []string {
	var files []string
	for _, entry := range entries {
		if entry == "" || !fluxkustomize.IsLocalRelativePath(entry) {
			continue
		}
		path, err := filepath.EvalSymlinks(filepath.Join(dir, entry))
		if err != nil {
			continue
		}
		if file := KustomizationIn(path); file != "" {
			path = file
		}
		files = append(files, path)
	}
	return files
}

// KustomizationIn returns the path of a folder's kustomization file, or "".
func KustomizationIn(dir string) string {
	for _, name := range gitops.KustomizationNames {
		if file := filepath.Join(dir, name); gitops.Exists(file) {
			return file
		}
	}
	return ""
}

func isKustomization(path string) bool {
	return slices.Contains(gitops.KustomizationNames, filepath.Base(path))
}

// Files returns all files of the layout.
func (l Layout) Files() []string {
	var files []string
	for _, k := range l {
		files = append(files, k.File)
		files = append(files, k.Resources...)
		files = append(files, k.Settings...)
	}
	return files
}

// Graph answers which files of a build bear on an object.
type Graph struct {
	byFile   map[string]Kustomization
	listedBy map[string][]string
}

// Graph indexes the layout.
func (l Layout) Graph() Graph {
	g := Graph{byFile: map[string]Kustomization{}, listedBy: map[string][]string{}}
	for _, k := range l {
		g.byFile[k.File] = k
		for _, path := range slices.Concat(k.Resources, k.Components) {
			g.listedBy[path] = append(g.listedBy[path], k.File)
		}
	}
	return g
}

// Trail returns the file that an object came from, and the kustomizations through which the build reached it.
func (g Graph) Trail(source string) []string {
	trail := []string{source}
	for i := 0; i < len(trail); i++ {
		for _, file := range g.listedBy[trail[i]] {
			if !slices.Contains(trail, file) {
				trail = append(trail, file)
			}
		}
	}
	return trail
}

// Inputs returns the files whose change may change an object: its trail, and the patches and components along it.
func (g Graph) Inputs(source string) []string {
	inputs := g.Trail(source)
	for i := 0; i < len(inputs); i++ {
		k := g.byFile[inputs[i]]
		for _, file := range slices.Concat(k.Settings, k.Components) {
			if !slices.Contains(inputs, file) {
				inputs = append(inputs, file)
			}
		}
	}
	return inputs
}
