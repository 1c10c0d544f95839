package plan

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// MissingDependency returns the gap for another app that the release under test depends on, and that could not be installed.
func MissingDependency(name string, cause error) record.Gap {
	firstLine, _, _ := strings.Cut(cause.Error(), "\n")
	message := fmt.Sprintf("its dependency %s was not installed: %s", name, firstLine)
	return record.Gap{Kind: record.GapNotInstalled, Message: message, MayFailInstall: true}
}

// dropEarlyCustomResources takes out of the plain objects before a release those whose CRD only a later release brings. On a
// real cluster they could not be applied until then, so nothing before it can need them.
func (p *Plan) dropEarlyCustomResources() {
	comesLater := map[schema.GroupKind]bool{}
	for i, b := range slices.Backward(slices.Concat(p.Requires, p.UnderTest())) {
		if b.Objects == nil {
			continue
		}
		if i < len(p.Requires) && b.Declared.Plain != nil {
			b.Objects.Docs = slices.DeleteFunc(b.Objects.Docs, func(doc manifest.Doc) bool {
				return comesLater[kube.ObjectKind(doc.Unstructured)]
			})
		}
		for _, doc := range b.Objects.Docs {
			if u := doc.Unstructured; kube.ObjectKind(u) == kube.CRD {
				comesLater[schema.GroupKind{Group: kube.Field(u, "spec", "group"), Kind: kube.Field(u, "spec", "names", "kind")}] = true
			}
		}
	}
}
