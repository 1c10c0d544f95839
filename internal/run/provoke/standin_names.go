package provoke

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// shortNamesFor returns the short names that the scripts of the releases under test use for a stand-in's resource, except
// those that already mean another resource.
func shortNamesFor(l Lifecycle, crd *standin.CRD) []string {
	resource := schema.GroupResource{Group: crd.Spec.Group, Resource: crd.Spec.Names.Plural}
	var names []string
	for _, b := range l.Plan().UnderTest() {
		if b.Objects != nil {
			names = ordered.Add(names, standin.ShortNames(resource, b.Objects)...)
		}
	}
	for _, r := range l.Releases().UnderTest() {
		names = ordered.Add(names, standin.ShortNames(resource, r.Rendered())...)
	}
	for _, served := range l.Session().Observer.Resources() {
		names = slices.DeleteFunc(names, served.IsCalled)
	}
	return names
}
