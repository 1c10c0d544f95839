package plan

import (
	"fmt"
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/sample"
)

// readSamples reads the custom resources under the scenario's "samples".
func (p *Plan) readSamples() error {
	set, err := manifest.Load(p.Scenario.Dir(), p.Scenario.Samples.Manifests)
	if err != nil {
		return err
	}
	for _, doc := range set.Docs {
		if !kube.IsCustomGroup(doc.GroupVersionKind().Group) {
			return fmt.Errorf(`%s: samples: %s in %s is not a custom resource; create what a sample needs under "afterInstall"`,
				p.Scenario.File, kube.RefOf(doc.Unstructured), doc.Source.File)
		}
		p.givenSamples = append(p.givenSamples, sample.Example{Object: doc.Unstructured, From: doc.Source.File, Given: true})
	}
	return nil
}

// Examples returns custom resources for the main release's operator, the most trusted first: the scenario's, those in the
// annotations of the chart and its subcharts, and those of some kinds in its repository. An error says that an annotation was
// passed over, and comes with all other examples.
func (p *Plan) Examples(kinds []string) (examples []sample.Example, err error) {
	examples = slices.Clone(p.givenSamples)
	if p.Main.Chart != nil {
		for _, value := range p.Main.Annotations(sample.Annotation) {
			annotated, annotationErr := sample.InAnnotation(value)
			if annotationErr != nil {
				err = annotationErr
			}
			examples = append(examples, annotated...)
		}
	}
	if p.Main.SourceDir != "" {
		examples = append(examples, sample.InRepository(p.Main.SourceDir, kinds)...)
	}
	return examples, err
}
