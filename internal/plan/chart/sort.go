package chart

import (
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// sortOutput gives the same result as releaseutil.SortManifests: the hooks and the ordinary objects in a chart's output, in
// the order of their install. That function takes a second for 2 MB of CRDs, so it is given only the head of each document.
func sortOutput(output map[string]string) ([]*release.Hook, []releaseutil.Manifest, error) {
	hooks, ordinary, err := sortByHeads(output)
	if err != nil { // Helm's own error is the one that users know
		return releaseutil.SortManifests(output, nil, releaseutil.InstallOrder)
	}
	return hooks, ordinary, nil
}

func sortByHeads(output map[string]string) (hooks []*release.Hook, ordinary []releaseutil.Manifest, err error) {
	heads := map[string]string{}
	documentByHead := map[string]string{}
	for file, text := range output {
		var ofFile strings.Builder
		for _, document := range splitDocuments(text) {
			head, err := manifest.Head(document)
			if err != nil {
				return nil, nil, err
			}
			head = fmt.Sprintf("%s # %d", head, len(documentByHead))
			documentByHead[head] = document
			ofFile.WriteString("---\n" + head + "\n")
		}
		heads[file] = ofFile.String()
	}
	hooks, ordinary, err = releaseutil.SortManifests(heads, nil, releaseutil.InstallOrder)
	for _, hook := range hooks {
		hook.Manifest = documentByHead[hook.Manifest]
	}
	for i := range ordinary {
		ordinary[i].Content = documentByHead[ordinary[i].Content]
	}
	return hooks, ordinary, err
}

// splitDocuments splits a template's output as Helm does: at each line that begins with "---", whatever follows on that line.
func splitDocuments(text string) []string {
	var documents []string
	for document := range strings.SplitSeq("\n"+strings.TrimSpace(text), "\n---") {
		if document = strings.TrimSpace(document); document != "" {
			documents = append(documents, document)
		}
	}
	return documents
}
