package adopt

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// plantedFile is written beside a saved scenario, whose "afterInstall" step applies it.
const plantedFile = "planted.yaml"

// plantedManifests returns as YAML the objects that a probe created so that the delete hooks had something to delete.
// It returns "" if there are none.
//
// An object that mentions a random name is left out, because a file cannot know that name. Each run creates it again.
func plantedManifests(recording *record.Recording) (string, error) {
	var documents []string
	seen := map[record.Ref]bool{}
	for _, lifecycle := range recording.Probes {
		randomNames := slices.Concat(lifecycle.RandomNamespaces, lifecycle.Release.RandomWords)
		for _, planted := range lifecycle.Planted {
			if planted.Phase != record.PhaseUninstall {
				continue
			}
			object := kube.Decode[unstructured.Unstructured](planted.Body)
			if object.GetNamespace() == lifecycle.Release.Namespace {
				object.SetNamespace("")
			}
			document, err := sigsyaml.Marshal(object.Object)
			if err != nil {
				return "", err
			}
			ref := kube.RefOf(object)
			if !seen[ref] && !prose.Mentions(string(document), randomNames...) {
				seen[ref] = true
				documents = append(documents, string(document))
			}
		}
	}
	if len(documents) == 0 {
		return "", nil
	}
	return "# Guesses at what the hooks look for. Make them more like the real objects.\n" + strings.Join(documents, "---\n"), nil
}
