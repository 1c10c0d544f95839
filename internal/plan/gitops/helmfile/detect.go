package helmfile

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
)

var (
	helmfileName = regexp.MustCompile(`^(.*[.-])?helmfile([.-].*)?\.(ya?ml(\.gotmpl)?|d)$`)
	listKey      = regexp.MustCompile(`(?m)^\x{feff}?(releases|helmfiles):`)
	// ownKey matches a top-level key that a helmfile may have, and a scenario file may not.
	ownKey = regexp.MustCompile(`(?m)^\x{feff}?(helmfiles|helmDefaults|repositories|environments|bases|templates):`)
)

// HasName reports whether a path has the name of a helmfile, or of a folder of them such as helmfile.d.
func HasName(path string) bool { return helmfileName.MatchString(filepath.Base(path)) }

// Is reports whether a path is a helmfile, by its name or else by its content.
func Is(path string) bool {
	if HasName(path) {
		return true
	}
	if !gitops.IsManifestName(strings.TrimSuffix(path, ".gotmpl")) || strings.HasPrefix(filepath.Base(path), "scenario.") {
		return false
	}
	text := gitops.ReadHead(path)
	return listKey.Match(text) && (ownKey.Match(text) || filepath.Ext(path) == ".gotmpl" || hasNamedReleases(text))
}

// hasNamedReleases reports whether each entry of "releases" has a name and a chart. A scenario file calls the first "release".
func hasNamedReleases(text []byte) bool {
	type release struct{ Name, Chart string }
	var state struct{ Releases []release }
	if yaml.Unmarshal(text, &state) != nil || len(state.Releases) == 0 {
		return false
	}
	return !slices.ContainsFunc(state.Releases, func(r release) bool { return r.Name == "" || r.Chart == "" })
}
