package adopt

import (
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// samplesFile is written beside a saved scenario, whose "samples" names it.
const samplesFile = "samples.yaml"

// sampleManifests returns as YAML the custom resources that the operator got, or "" if it got none.
func sampleManifests(recording *record.Recording) (string, error) {
	var documents []string
	seen := map[string]bool{}
	for _, lifecycle := range recording.Lifecycles() {
		for _, o := range lifecycle.Objects {
			kind := kube.KindOf(o.Ref).String()
			if o.Sample == nil || seen[kind] {
				continue
			}
			seen[kind] = true
			document, err := yaml.JSONToYAML(o.Sample.Body)
			if err != nil {
				return "", err
			}
			documents = append(documents, string(document))
		}
	}
	if len(documents) == 0 {
		return "", nil
	}
	slices.Sort(documents)
	const header = "# The custom resources that the operator got. Make them more like the real ones.\n"
	return header + strings.Join(documents, "---\n"), nil
}
