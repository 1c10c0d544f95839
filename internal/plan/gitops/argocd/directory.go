package argocd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"github.com/google/go-jsonnet"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

const (
	// skipMarker, anywhere in a file, makes Argo CD leave the file out.
	skipMarker = "+argocd:skip-file-rendering"
	// maxFileSize is large enough for all of an operator's CRDs in one file.
	maxFileSize = 64 << 20
)

// readDirectory returns the objects in the YAML, JSON and Jsonnet files of a folder.
func (a *applicationReader) readDirectory(source Source, dir string) (part, error) {
	p := part{key: fmt.Sprint(dir, source.Directory)}
	p.Dir = dir
	p.Objects = &manifest.Set{Files: map[string]string{}}
	names, err := selectFiles(dir, source.Directory)
	if err != nil {
		return p, err
	}
	for _, name := range names {
		file := filepath.Join(dir, name)
		text, err := userfile.ReadUpTo(file, maxFileSize)
		var docs []manifest.Doc
		if err == nil && !bytes.Contains(text, []byte(skipMarker)) {
			docs, err = a.objectsIn(source, file, text)
		}
		if err != nil {
			return p, atKey(err, "path", source.Path)
		}
		for _, doc := range docs {
			doc.Source.File = name
			p.Objects.Docs = append(p.Objects.Docs, doc)
		}
		if len(docs) > 0 {
			p.Objects.Files[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
			p.paths = append(p.paths, file)
		}
	}
	if slices.ContainsFunc(p.paths, isJsonnet) {
		p.paths = nil
	}
	p.Objects.Locate()
	return p, nil
}

// selectFiles returns the names, relative to a folder, of the files that its options select.
func selectFiles(dir string, options directoryOptions) ([]string, error) {
	include, err := glob.Compile(cmp.Or(options.Include, "*"))
	if err != nil {
		return nil, atKey(fmt.Errorf("%.80q is not a pattern: %w", options.Include, err), "directory", "include")
	}
	exclude, err := glob.Compile(options.Exclude)
	if err != nil {
		return nil, atKey(fmt.Errorf("%.80q is not a pattern: %w", options.Exclude, err), "directory", "exclude")
	}
	var names []string
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != "." && (!options.Recurse || entry.Name() == ".git") {
			return fs.SkipDir
		}
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name))
		// The defaults of lifecycle may hold inline objects.
		isOurs := strings.HasPrefix(entry.Name(), ".lifecycle.")
		if !isManifest || isOurs || !include.Match(name) || options.Exclude != "" && exclude.Match(name) {
			return nil
		}
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

func isJsonnet(file string) bool { return filepath.Ext(file) == ".jsonnet" }

// objectsIn returns the objects of one file. A YAML file that does not even look like a manifest has none.
func (a *applicationReader) objectsIn(source Source, file string, text []byte) ([]manifest.Doc, error) {
	if isJsonnet(file) {
		return a.evaluate(source, file)
	}
	docs, err := manifest.Parse(userfile.Display(file), string(text))
	lacks := func(key string) bool { return !bytes.Contains(text, []byte(key)) }
	if err == nil || filepath.Ext(file) != ".json" && slices.ContainsFunc([]string{"apiVersion:", "kind:", "metadata:"}, lacks) {
		return docs, nil
	}
	return nil, cmp.Or(gitops.FindMistake([]string{file}), err)
}

// evaluate returns the object, or the list of objects, that a Jsonnet file gives.
func (a *applicationReader) evaluate(source Source, file string) ([]manifest.Doc, error) {
	options := source.Directory.Jsonnet
	vm := jsonnet.MakeVM()
	vm.SetTraceOut(io.Discard)
	set := func(variables []jsonnetVariable, asText, asCode func(name, value string)) {
		for _, variable := range variables {
			value := a.expand(source, variable.Value)
			if variable.Code {
				asCode(variable.Name, value)
			} else {
				asText(variable.Name, value)
			}
		}
	}
	set(options.TLAs, vm.TLAVar, vm.TLACode)
	set(options.ExtVars, vm.ExtVar, vm.ExtCode)
	importer := &jsonnet.FileImporter{JPaths: []string{a.finder.FindPath(source.RepoURL, source.Path)}}
	for _, library := range options.Libs {
		if dir := a.finder.FindPath(source.RepoURL, library); dir != "" {
			importer.JPaths = append(importer.JPaths, dir)
		}
	}
	vm.Importer(importer)

	output, err := vm.EvaluateFile(file)
	if err != nil {
		return nil, userfile.Position{File: file}.Errorf("%s", strings.Join(strings.Fields(err.Error()), " "))
	}
	imported, _ := vm.FindDependencies("", []string{file}) // the evaluation has read them
	a.addInputs(imported...)
	var objects []json.RawMessage
	if json.Unmarshal([]byte(output), &objects) != nil {
		objects = []json.RawMessage{json.RawMessage(output)}
	}
	var documents []string
	for _, object := range objects {
		document, _ := yaml.JSONToYAML(object) // Jsonnet writes valid JSON
		documents = append(documents, string(document))
	}
	return manifest.Parse(userfile.Display(file)+" (its output)", strings.Join(documents, "---\n"))
}
