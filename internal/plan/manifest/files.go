package manifest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// maxFileSize bounds the size of a manifest. It is large enough for all of an operator's CRDs in one file.
const maxFileSize = 64 << 20

// Load reads the objects in files, folders of files and kustomizations. The set names its files relative to base.
func Load(base string, paths []string) (*Set, error) { return LoadEdited(base, paths, nil) }

// LoadEdited is like Load, but the overlay replaces the text of some files.
func LoadEdited(base string, paths []string, overlay userfile.Overlay) (*Set, error) {
	l := loader{base: base, overlay: overlay, set: &Set{Files: map[string]string{}}}
	for _, path := range paths {
		before := len(l.set.Docs)
		if err := l.add(path); err != nil {
			return nil, err
		}
		if len(l.set.Docs) == before {
			return nil, fmt.Errorf("%s: holds no Kubernetes objects", path)
		}
	}
	l.set.Locate()
	return l.set, nil
}

// loader collects objects and the text of their files into a set.
type loader struct {
	base    string
	overlay userfile.Overlay
	set     *Set
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// add reads a file, a folder or a kustomization.
func (l *loader) add(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case isKustomization(path):
		return l.addKustomization(path)
	case !info.IsDir():
		return l.addFile(path)
	}
	return l.addFolder(path)
}

// addFolder builds a folder's kustomization. If it has none, it reads the manifests in it and in its subfolders.
func (l *loader) addFolder(path string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return isKustomization(e.Name()) }); i >= 0 {
		return l.addKustomization(filepath.Join(path, entries[i].Name()))
	}
	for _, entry := range entries {
		name := entry.Name()
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
		if !strings.HasPrefix(name, ".") && (entry.IsDir() || isManifest) {
			if err := l.add(filepath.Join(path, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loader) addFile(path string) error {
	name, err := l.keepText(path)
	if err != nil {
		return err
	}
	docs, err := Parse(userfile.Display(path), l.set.Files[name])
	l.addDocs(name, docs)
	return err
}

func (l *loader) addDocs(file string, docs []Doc) {
	for _, doc := range docs {
		doc.Source.File = file
		l.set.Docs = append(l.set.Docs, doc)
	}
}

// keepText adds a file's text to the set, and returns the file's name there.
func (l *loader) keepText(path string) (string, error) {
	name, err := filepath.Rel(l.base, path)
	if err != nil {
		name = filepath.Base(path)
	}
	name = filepath.ToSlash(name)
	if _, known := l.set.Files[name]; known {
		return name, nil
	}
	data, err := userfile.ReadUpTo(path, maxFileSize)
	if err != nil {
		return "", err
	}
	replacement, _ := l.overlay.Lookup(path)
	l.set.Files[name] = strings.ReplaceAll(cmp.Or(replacement, string(data)), "\r\n", "\n")
	return name, nil
}

func (l *loader) addKustomization(file string) error {
	objects, err := kustomize(file, l.overlay)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	for _, object := range objects {
		name, err := l.keepText(object.Source)
		if err != nil {
			return err
		}
		docs, err := Parse(object.Source, object.Text)
		if err != nil {
			return err
		}
		l.addDocs(name, docs)
	}
	return nil
}
