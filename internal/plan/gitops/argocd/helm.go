package argocd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/appset"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// readChart returns a source's chart and values. dir is empty for a chart that has to be downloaded.
func (a *applicationReader) readChart(source Source, dir string) (part, error) {
	helm := source.Helm
	var p part
	p.Release = cmp.Or(helm.ReleaseName, a.app.Metadata.Name)
	p.Chart = chart.Source{Ref: dir}
	p.Template = chart.TemplateOptions{
		Namespace:            helm.Namespace,
		KubeVersion:          helm.KubeVersion,
		APIVersions:          helm.APIVersions,
		SkipSchemaValidation: helm.SkipSchemaValidation,
		SkipCRDs:             helm.SkipCrds,
	}
	if _, err := chartutil.ParseKubeVersion(helm.KubeVersion); helm.KubeVersion != "" && err != nil {
		return p, atKey(fmt.Errorf("%.80q is not a version of Kubernetes", helm.KubeVersion), "helm", "kubeVersion")
	}
	if dir == "" {
		p.Chart = chart.Source(gitops.RemoteChart(source.RepoURL, source.Chart, source.TargetRevision))
	}
	if gitops.IsChart(dir) {
		p.Dir = dir
	}

	values := valuesReader{applicationReader: a, source: source, part: p, merged: gitops.Release{Values: map[string]any{}}}
	err := cmp.Or(values.mergeFiles(), values.mergeInline(), values.setParameters(), values.setFileParameters())
	p.Values = values.merged.Values
	return p, err
}

// valuesReader merges the values of a source. As in Argo CD, each of these wins over the
// one before: valueFiles, values or valuesObject, parameters, fileParameters.
type valuesReader struct {
	*applicationReader
	source Source
	part   part
	// merged only collects the values.
	merged gitops.Release
	// packaged holds the files of a chart that is not in a folder, once they are needed.
	packaged map[string][]byte
}

// valuesFile is a file on disk, or one in a packaged chart.
type valuesFile struct {
	path     string
	packaged bool
}

// errNotFound says that a file which a source names does not exist.
var errNotFound = errors.New("no such file")

func isGlob(name string) bool { return strings.ContainsAny(name, "*?[") }

func (v *valuesReader) mergeFiles() error {
	names := v.source.Helm.ValueFiles
	if len(names) > 0 && path.Clean(names[0]) == "values.yaml" {
		names = names[1:] // it only repeats the chart's defaults
	}
	found := make([][]valuesFile, len(names))
	var named []valuesFile
	for i, name := range names {
		var err error
		found[i], err = v.find(name)
		if err != nil && (!errors.Is(err, errNotFound) || !v.source.Helm.IgnoreMissingValueFiles) {
			return atKey(v.explain(name, err), "helm", "valueFiles", name)
		}
		if !isGlob(name) {
			named = append(named, found[i]...)
		}
	}
	// A file counts once: where it is named itself, or else where a pattern first matches it.
	var done []valuesFile
	for i, name := range names {
		for _, file := range found[i] {
			if slices.Contains(done, file) || isGlob(name) && slices.Contains(named, file) {
				continue
			}
			done = append(done, file)
			text, err := v.readFile(file)
			if err = cmp.Or(err, v.merged.MergeValuesText(file.path, text)); err != nil {
				return atKey(err, "helm", "valueFiles", name)
			}
		}
	}
	return nil
}

// explain says what to do about a file that was not found.
func (v *valuesReader) explain(name string, err error) error {
	switch {
	case !errors.Is(err, errNotFound):
		return err
	case v.packaged != nil && !strings.HasPrefix(name, "$"):
		return fmt.Errorf("the values file %s is not in the chart", name)
	}
	return fmt.Errorf("the values file %s is not in this repository; %s", name, gitops.AdviceToAddSource)
}

// find returns the files that a name or a pattern stands for. "$REF/path" starts at the root of the source with that ref,
// "/path" at the root of this source, and any other name at the chart.
func (v *valuesReader) find(name string) ([]valuesFile, error) {
	if strings.Contains(name, "://") {
		return nil, appset.NotFollowed(fmt.Sprintf("its values file %s is not on disk", userfile.WithoutPasswords(name)))
	}
	first, rest, _ := strings.Cut(name, "/")
	sources, _ := v.app.sources()
	for _, other := range sources {
		if other.Ref != "" && first == "$"+other.Ref {
			v.noteGuesses(other)
			return v.findInRepository(other.RepoURL, v.expand(v.source, rest))
		}
	}
	name = v.expand(v.source, name)
	switch {
	case v.part.Dir == "":
		return v.findInPackage(strings.TrimPrefix(path.Clean(name), "/"))
	case path.IsAbs(name) && !v.source.hasRemoteChart():
		return v.findInRepository(v.source.RepoURL, name)
	}
	root := rootOf(v.finder, v.source.RepoURL)
	if within, _ := filepath.Rel(root, v.part.Dir); filepath.IsLocal(within) && gitops.Exists(filepath.Join(root, ".git")) {
		if !filepath.IsLocal(filepath.Join(within, name)) {
			return nil, fmt.Errorf("the values file %s is outside the repository", name)
		}
	}
	return v.findBelow(v.part.Dir, name)
}

func (v *valuesReader) findInRepository(repoURL, name string) ([]valuesFile, error) {
	if !filepath.IsLocal(filepath.Join(".", name)) {
		return nil, fmt.Errorf("the values file %s is outside the repository", name)
	}
	folder, pattern := doublestar.SplitPattern(name)
	if dir := v.finder.FindPath(repoURL, folder); dir != "" {
		return v.findBelow(dir, pattern)
	}
	return v.findBelow(rootOf(v.finder, repoURL), name)
}

// findBelow also adds the files to the release's inputs, even one that is missing, since adding that is a change.
func (v *valuesReader) findBelow(dir, name string) ([]valuesFile, error) {
	if !isGlob(name) {
		file := filepath.Join(dir, name)
		v.addInputs(file)
		if !gitops.Exists(file) {
			return nil, errNotFound
		}
		return []valuesFile{{path: file}}, nil
	}
	folder, pattern := doublestar.SplitPattern(name)
	dir = filepath.Join(dir, folder)
	var files []valuesFile
	err := doublestar.GlobWalk(os.DirFS(dir), pattern, func(match string, _ fs.DirEntry) error {
		files = append(files, valuesFile{path: filepath.Join(dir, match)})
		v.addInputs(filepath.Join(dir, match))
		return nil
	}, doublestar.WithFilesOnly())
	if err == nil && files == nil {
		err = errNotFound
	}
	return files, err
}

// findInPackage downloads the chart if it has to.
func (v *valuesReader) findInPackage(name string) ([]valuesFile, error) {
	if v.packaged == nil {
		c, err := chart.Load(v.part.Chart)
		if chart.Unreachable(err) {
			return nil, appset.NotFollowed(fmt.Sprintf("its chart cannot be reached: %s", userfile.WithoutPasswords(err.Error())))
		}
		if err != nil {
			return nil, err
		}
		v.packaged = map[string][]byte{}
		for _, file := range c.Helm().Raw {
			v.packaged[file.Name] = file.Data
		}
	}
	var files []valuesFile
	for inChart := range v.packaged {
		if matches, _ := doublestar.Match(name, inChart); matches {
			files = append(files, valuesFile{path: inChart, packaged: true})
		}
	}
	if files == nil {
		return nil, errNotFound
	}
	slices.SortFunc(files, func(a, b valuesFile) int { return strings.Compare(a.path, b.path) })
	return files, nil
}

func (v *valuesReader) readFile(file valuesFile) ([]byte, error) {
	if file.packaged {
		return v.packaged[file.path], nil
	}
	return userfile.Read(file.path)
}

func (v *valuesReader) mergeInline() error {
	key, inline := "values", []byte(v.source.Helm.Values)
	if object := v.source.Helm.ValuesObject; len(object) > 0 && string(object) != "null" {
		key, inline = "valuesObject", object
	}
	return atKey(v.merged.MergeValuesText("its values", inline), "helm", key)
}

// escapeBareCommas escapes each comma that is not escaped yet.
var escapeBareCommas = strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace

func (v *valuesReader) setParameters() error {
	// Helm applies every --set before any --set-string.
	for _, forceString := range []bool{false, true} {
		for _, parameter := range v.source.Helm.Parameters {
			if parameter.ForceString != forceString {
				continue
			}
			value := v.expand(v.source, parameter.Value)
			isList := strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}")
			if !isList {
				value = escapeBareCommas(value)
			}
			if err := v.merged.SetValue(parameter.Name, value, forceString); err != nil {
				return atKey(err, "helm", "parameters", "name", parameter.Name)
			}
		}
	}
	return nil
}

func (v *valuesReader) setFileParameters() error {
	for _, parameter := range v.source.Helm.FileParameters {
		files, err := v.find(parameter.Path)
		if err == nil {
			readContent := func([]rune) (any, error) {
				text, err := v.readFile(files[0])
				return string(text), err
			}
			err = strvals.ParseIntoFile(parameter.Name+"=file", v.merged.Values, readContent)
		}
		if err != nil {
			return atKey(v.explain(parameter.Path, err), "helm", "fileParameters", "path", parameter.Path)
		}
	}
	return nil
}
