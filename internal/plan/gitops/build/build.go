package build

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// Options say what to build.
type Options struct {
	// Dir is the folder to build. It need not have a kustomization.
	Dir string
	// Root, if set, is the folder outside which nothing may be read.
	Root string
	// Spec is the spec of the Flux Kustomization that points at Dir, if any.
	Spec map[string]any
}

// Object is one object of a build's output.
type Object struct {
	// Source is the path of the file that it came from, and Text is its YAML.
	Source, Text string
}

// Result is the outcome of a build.
type Result struct {
	Objects []Object
	Layout  Layout
	// Repositories are the entries that name another git repository, and were left out.
	Repositories []string
	// Broken are the apps that were left out so that the others could be built.
	Broken []Broken
}

// Broken is a file of declarations, or the folder of one app, that has a mistake.
type Broken struct {
	Path string
	Err  error
}

// MistakeError is the error of a failed build that names a file and a line by itself.
type MistakeError struct{ error }

func (e MistakeError) Unwrap() error { return e.error }

// Build builds a folder. If that fails on the files of one app, it builds the rest without them.
func (b *Builder) Build(options Options) (*Result, error) {
	r := request{Options: options}
	var broken []Broken
	var firstErr error
	for {
		answer, err := b.send(r)
		if err == nil {
			return &Result{slices.Clone(answer.Objects), answer.Layout, answer.Repositories, broken}, nil
		}
		if download.IsUnavailable(err) {
			return nil, gitops.LeftOut(err)
		}
		culprit := answer.Layout.findCulprit(r.Skipped)
		if firstErr == nil {
			firstErr = err
			if culprit.Err != nil {
				firstErr = MistakeError{culprit.Err}
			}
		}
		if culprit.Path == "" {
			return nil, firstErr
		}
		broken = append(broken, culprit)
		r.Skipped = append(r.Skipped, culprit.Path)
	}
}

// findCulprit returns the mistake at which a build stopped, if it can find one. The path is set if the mistake is within one
// app, which can be left out. skipped are the paths that were left out already.
func (l Layout) findCulprit(skipped []string) Broken {
	holdsSkipped := func(path string) bool {
		return slices.ContainsFunc(skipped, func(other string) bool { return gitops.IsWithin(other, path) })
	}
	// A kustomization is read before all that it lists, so the last one with a mistake is the innermost.
	for i, k := range slices.Backward(l) {
		culprit := k.brokenFile()
		dir := filepath.Dir(k.File)
		if culprit.Err == nil && !holdsSkipped(dir) && gitops.Exists(k.File) {
			culprit.Err = gitops.FindMistakeInResource(dir)
		}
		declaring := slices.DeleteFunc(slices.Clone(k.Resources), func(path string) bool {
			return !gitops.InspectFile(path).DeclaresReleases
		})
		switch {
		case culprit.Err == nil:
			continue
		case i > 0 && len(declaring) == 1 && !slices.ContainsFunc(k.Resources, isKustomization) && !holdsSkipped(dir):
			culprit.Path = dir
		case !slices.Contains(declaring, culprit.Path) || len(k.Resources)+len(skipped) == 1:
			culprit.Path = ""
		}
		return culprit
	}
	return Broken{}
}

// brokenFile returns the first of a kustomization's own files of objects that has a mistake.
func (k Kustomization) brokenFile() Broken {
	for _, path := range k.Resources {
		if isKustomization(path) {
			continue
		}
		if err := gitops.FindMistakeInResource(path); err != nil {
			return Broken{path, err}
		}
	}
	return Broken{}
}

// NewSet parses built objects. The set names its files relative to base.
func NewSet(base string, objects []Object) (*manifest.Set, error) {
	set := &manifest.Set{Files: map[string]string{}}
	for _, object := range objects {
		name, err := filepath.Rel(base, object.Source)
		if err != nil {
			return nil, err
		}
		name = filepath.ToSlash(name)
		if _, known := set.Files[name]; !known {
			text, _ := userfile.ReadUpTo(object.Source, maxFileSize) // a generated kustomization is not on disk
			set.Files[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
		}
		docs, err := manifest.Parse(userfile.Display(object.Source), object.Text)
		if err != nil {
			return nil, err
		}
		for _, doc := range docs {
			doc.Source.File = name
			set.Docs = append(set.Docs, doc)
		}
	}
	set.Locate()
	return set, nil
}
