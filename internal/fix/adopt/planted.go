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

const plantedFile = "planted.yaml"

// plantedManifests returns the objects that were planted for delete hooks, as YAML. It leaves out
// what afterInstall cannot hold, which each run plants anew: those with a random name in them.
func plantedManifests(recording *record.Recording) (string, error) {
	var documents []string
	seen := map[record.Ref]bool{}
	for _, lifecycle := range recording.Probes {
		for _, plant := range lifecycle.Planted {
			u := kube.Decode[unstructured.Unstructured](plant.Body)
			if u.GetNamespace() == lifecycle.Release.Namespace {
				u.SetNamespace("")
			}
			text, err := sigsyaml.Marshal(u.Object)
			if err != nil {
				return "", err
			}
			if plant.Phase == record.PhaseUninstall && !seen[kube.RefOf(u)] && !prose.Mentions(string(text), slices.Concat(lifecycle.RandomNamespaces, lifecycle.Release.RandomWords)...) {
				seen[kube.RefOf(u)], documents = true, append(documents, string(text))
			}
		}
	}
	if len(documents) == 0 {
		return "", nil
	}
	return "# Guesses at what the hooks look for. Make them more like the real objects.\n" + strings.Join(documents, "---\n"), nil
}
