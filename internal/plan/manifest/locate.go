package manifest

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

// Locate sets the Source.Line of each object to its "kind:" line. The line stays 0 if the file has none for it.
func (s *Set) Locate() {
	locators := map[string]*gotemplate.Locator{}
	define := s.definitions()
	for i := range s.Docs {
		doc := &s.Docs[i]
		file := doc.Source.File
		if locators[file] == nil {
			locators[file] = gotemplate.NewLocator(gotemplate.ReadFile(file, s.Files[file]), define)
		}
		if line := locators[file].Locate(doc.GetKind(), doc.GetName(), doc.text); line >= 0 {
			doc.Source.Line = line + 1
		}
	}
}

// definitions returns a function that finds the file which defines a named template. It parses a file only when needed.
func (s *Set) definitions() func(name string) *gotemplate.Template {
	parsed := map[string]*gotemplate.Template{}
	definedIn := map[string]*gotemplate.Template{}
	return func(name string) *gotemplate.Template {
		if template, known := definedIn[name]; known {
			return template
		}
		definedIn[name] = nil
		for _, file := range slices.Sorted(maps.Keys(s.Files)) {
			if !strings.Contains(s.Files[file], "define "+strconv.Quote(name)) {
				continue
			}
			if parsed[file] == nil {
				parsed[file] = gotemplate.ReadFile(file, s.Files[file])
			}
			definedIn[name] = parsed[file]
		}
		return definedIn[name]
	}
}
