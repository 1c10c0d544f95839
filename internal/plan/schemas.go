package plan

import (
	"reflect"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// WithoutUnusedSchemas returns a plan that installs the main chart's CRDs without their schemas, or p itself if it cannot.
// It is for the lifecycles after the first, once the API server has accepted the schemas. used are the kinds of the custom
// resources so far. Their CRDs stay whole, and so do those of the kinds that the chart's other objects mention.
func (p *Plan) WithoutUnusedSchemas(used []string) *Plan {
	main := p.Main
	// An upgrade from another version may fail on a change of a schema.
	if main.Chart == nil || main.Objects == nil || p.Older != main {
		return p
	}
	keep := slices.Concat(used, kindsMentionedIn(main.Objects))
	short := *main
	short.previous = main
	short.Chart = main.WithoutSchemas(keep)
	if short.Chart == main.Chart || short.prerenderAgain() != nil || !canStandIn(short.Objects, main.Objects, keep) {
		return p
	}
	changed := *p
	changed.Main = &short
	changed.Older = &short
	return &changed
}

// kindsMentionedIn returns the kinds that a set's CRDs define and one of its other objects has, as its own or in a script.
func kindsMentionedIn(set *manifest.Set) []string {
	var defined []string
	var others strings.Builder
	for _, doc := range set.Docs {
		if kind := kindDefinedBy(doc); kind != "" {
			defined = append(defined, kind)
		} else {
			others.WriteString(doc.Text())
		}
	}
	return slices.DeleteFunc(defined, func(kind string) bool { return !strings.Contains(others.String(), kind) })
}

// canStandIn reports whether a shortened render, which may be nil, has each object of the whole one, with the same schemas for
// the kinds in keep.
func canStandIn(short, whole *manifest.Set, keep []string) bool {
	return short != nil && slices.EqualFunc(short.Docs, whole.Docs, func(a, b manifest.Doc) bool {
		if slices.Contains(keep, kindDefinedBy(b)) && !reflect.DeepEqual(a.Object["spec"], b.Object["spec"]) {
			return false
		}
		return a.Source == b.Source && a.GetKind() == b.GetKind()
	})
}

// kindDefinedBy returns the kind that a CRD defines, or "" for any other object.
func kindDefinedBy(doc manifest.Doc) string {
	if kube.ObjectKind(doc.Unstructured) != kube.CRD {
		return ""
	}
	return kube.Field(doc.Unstructured, "spec", "names", "kind")
}
