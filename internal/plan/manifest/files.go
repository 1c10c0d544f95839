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

// maxFileSize leaves room for an operator's bundle of CRDs.
const maxFileSize = 64 << 20

// Load reads files, folders of files and kustomizations. Source files are
// named relative to base.
func Load(base string, paths []string) (*Set, error) { return LoadEdited(base, paths, nil) }

// LoadEdited is Load with other texts for some files.
func LoadEdited(base string, paths []string, edited userfile.Overlay) (*Set, error) {
	l := loader{base: base, edited: edited, set: &Set{Files: map[string]string{}}}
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

type loader struct {
	base   string
	edited userfile.Overlay
	set    *Set
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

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
	name, err := l.remember(path)
	if err != nil {
		return err
	}
	docs, err := Parse(userfile.Display(path), l.set.Files[name])
	l.append(name, docs)
	return err
}

func (l *loader) append(file string, docs []Doc) {
	for _, doc := range docs {
		doc.Source.File = file
		l.set.Docs = append(l.set.Docs, doc)
	}
}

// remember keeps a file's text and returns its name in the set.
func (l *loader) remember(path string) (string, error) {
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
	text, _ := l.edited.Lookup(path)
	l.set.Files[name] = strings.ReplaceAll(cmp.Or(text, string(data)), "\r\n", "\n")
	return name, nil
}

func (l *loader) addKustomization(file string) error {
	objects, err := kustomize(file, l.edited)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	for _, object := range objects {
		name, err := l.remember(object.Source)
		if err != nil {
			return err
		}
		docs, err := Parse(object.Source, object.Text)
		if err != nil {
			return err
		}
		l.append(name, docs)
	}
	return nil
}
