package standin

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
)

// usualShortNames has the resources of widely used operators whose short names would fit several of their resources.
var usualShortNames = map[string]string{
	"app": "applications", "apps": "applications",
	"cert": "certificates", "certs": "certificates",
	"cr": "certificaterequests", "crs": "certificaterequests",
	"hc": "helmcharts",
	"hr": "helmreleases",
	"vm": "virtualmachines", "vms": "virtualmachines",
	"vmi": "virtualmachineinstances", "vmis": "virtualmachineinstances",
}

// ShortNames returns the short names by which the scripts among some objects call a custom resource. Only its real CRD could
// say, so a type that a script passes to kubectl is taken for one if it abbreviates this resource and no other that the
// objects name.
func ShortNames(resource schema.GroupResource, set *manifest.Set) []string {
	var words []string
	plurals := []string{resource.Resource}
	for _, doc := range set.Docs {
		if kube.PodTemplate(doc.Unstructured) != nil {
			words = ordered.Add(words, set.Script(doc.Unstructured).ResourceTypes()...)
		}
		if kind := kube.ObjectKind(doc.Unstructured); kube.IsCustomGroup(kind.Group) {
			plurals = ordered.Add(plurals, kube.GuessResource(kind))
		}
		for _, named := range customResourcesIn(rulesIn(doc)) {
			plurals = ordered.Add(plurals, named.Resource)
		}
	}
	var names []string
	for _, word := range words {
		name, group, _ := strings.Cut(word, ".")
		if strings.HasPrefix(resource.Group, group) && abbreviated(name, plurals) == resource.Resource {
			names = ordered.Add(names, name)
		}
	}
	return names
}

// abbreviated returns the one resource that a word is short for, or "".
func abbreviated(word string, plurals []string) string {
	if plural, usual := usualShortNames[word]; usual && slices.Contains(plurals, plural) {
		return plural
	}
	fitting := slices.DeleteFunc(slices.Clone(plurals), func(plural string) bool { return !isShortFor(word, plural) })
	isFullName := func(plural string) bool { return word == plural || word == singularOf(plural) }
	if len(fitting) != 1 || slices.ContainsFunc(plurals, isFullName) {
		return ""
	}
	return fitting[0]
}

// isShortFor reports whether a word is a resource's name with many letters left out, but not the first.
func isShortFor(word, plural string) bool {
	const fewestLeftOut = 4 // with fewer, it is a typo that the hook should fail on
	if word == "" || word[0] != plural[0] || len(word) > len(plural)-fewestLeftOut {
		return false
	}
	for _, letter := range word {
		var found bool
		if _, plural, found = strings.Cut(plural, string(letter)); !found {
			return false
		}
	}
	return true
}

// IsMisspelt reports whether a resource is nearly, but not exactly, one that a CRD among docs defines in the same API group.
// A stand-in for it would hide the mistake.
func IsMisspelt(resource schema.GroupResource, docs []manifest.Doc) bool {
	var defined []string
	for _, doc := range docs {
		crd := doc.Unstructured
		if kube.ObjectKind(crd) == kube.CRD && kube.Field(crd, "spec", "group") == resource.Group {
			defined = append(defined, kube.Field(crd, "spec", "names", "plural"))
		}
	}
	return !slices.Contains(defined, resource.Resource) && suggest.Nearest(resource.Resource, defined) != ""
}
