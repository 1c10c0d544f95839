package manifest

import "github.com/lifecycle/lifecycle/internal/model/gotemplate"

// Locate sets the Source.Line of each object to its "kind:" line. The line stays 0 if the file has none for it.
func (s *Set) Locate() {
	locators := map[string]*gotemplate.Locator{}
	for i := range s.Docs {
		doc := &s.Docs[i]
		file := doc.Source.File
		if locators[file] == nil {
			locators[file] = gotemplate.NewLocator(gotemplate.ReadFile(file, s.Files[file]))
		}
		if line := locators[file].Locate(doc.GetKind(), doc.GetName(), doc.text); line >= 0 {
			doc.Source.Line = line + 1
		}
	}
}
