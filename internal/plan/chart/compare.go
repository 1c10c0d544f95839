package chart

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Words tells which of the words in a release's objects came from its name, by rendering
// it under another. It returns nil where that takes a cluster.
func (r Release) Words(rendered *manifest.Set, kubernetes string) []record.Word {
	// A chart may insist on how a release's name begins.
	for _, name := range []string{"zq7", r.Release[:min(len(r.Release), kube.MaxReleaseName-3)] + "zq7"} {
		renamed := r
		renamed.Release = name
		other, err := renamed.Prerender(kubernetes)
		if err != nil || other == nil || rendered == nil {
			continue
		}
		var all []record.Word
		theirs := wordsIn(other)
		for _, text := range slices.Sorted(maps.Keys(wordsIn(rendered))) {
			if strings.Contains(text[strings.Index(text, "=")+1:], r.Release) {
				all = append(all, record.Word{Text: text, Template: templateOf(text, r.Release, name, theirs)})
			}
		}
		return all
	}
	return nil
}

func templateOf(text, name, otherName string, otherWords map[string]bool) string {
	for at := range text {
		if rest, ok := strings.CutPrefix(text[at:], name); ok && otherWords[text[:at]+otherName+rest] {
			return text[:at] + "{{ .Release.Name }}" + rest
		}
	}
	// "shop" may be both the chart's name and, by way of a helper, "zq7-shop".
	key, value, isLabel := strings.Cut(text, "=")
	if otherWords[text] && !otherWords[otherName+"-"+text] && (!isLabel || !otherWords[key+"="+otherName+"-"+value]) {
		return text
	}
	return ""
}

var word = regexp.MustCompile(`[a-z0-9][a-z0-9-]{0,252}`)

func wordsIn(set *manifest.Set) map[string]bool {
	words := map[string]bool{}
	var walk func(key string, value any)
	walk = func(key string, value any) {
		switch v := value.(type) {
		case string:
			for _, found := range word.FindAllString(v, -1) {
				words[found] = true
			}
		case []any:
			for _, item := range v {
				walk(key, item)
			}
		case map[string]any:
			for inner, item := range v {
				if label, ok := item.(string); ok && key == "labels" {
					words[inner+"="+label] = true
				}
				walk(inner, item)
			}
		}
	}
	for _, doc := range set.Docs {
		if kind := kube.ObjectKind(doc.Unstructured); kind == kube.Secret || kind == kube.CRD {
			walk("", doc.Object["metadata"])
		} else {
			walk("", doc.Object)
		}
	}
	return words
}

// Generated returns, by the names of a release's Secrets, the keys that differ from one rendering to the next.
func (r Release) Generated(rendered *manifest.Set, kubernetes string) map[string][]string {
	again, err := r.Prerender(kubernetes)
	if err != nil || again == nil || rendered == nil || len(again.Docs) != len(rendered.Docs) {
		return nil
	}
	keys := map[string][]string{}
	for i, doc := range rendered.Docs {
		for _, field := range []string{"data", "stringData"} {
			values, _ := doc.Object[field].(map[string]any)
			for _, key := range slices.Sorted(maps.Keys(values)) {
				if kube.ObjectKind(doc.Unstructured) == kube.Secret && kube.Field(doc.Unstructured, field, key) != kube.Field(again.Docs[i].Unstructured, field, key) {
					keys[doc.GetName()] = append(keys[doc.GetName()], key)
				}
			}
		}
	}
	return keys
}

// RandomWords returns the parts of the objects' names that differ in another rendering of the release.
func RandomWords(rendered, other *manifest.Set) (words []string) {
	if other == nil {
		return nil
	}
	onlyIn := func(a, b *manifest.Set) []manifest.Doc {
		names := map[string]bool{}
		for _, doc := range b.Docs {
			names[doc.GetKind()+"/"+doc.GetName()] = true
		}
		return slices.DeleteFunc(slices.Clone(a.Docs), func(doc manifest.Doc) bool { return names[doc.GetKind()+"/"+doc.GetName()] })
	}
	twins := onlyIn(other, rendered)
	for _, doc := range onlyIn(rendered, other) {
		var fewest []string
		for _, twin := range twins {
			if twin.GetKind() != doc.GetKind() || twin.Source.File != doc.Source.File {
				continue
			}
			if differing := differingParts(doc.GetName(), twin.GetName()); differing != nil && (fewest == nil || len(differing) < len(fewest)) {
				fewest = differing
			}
		}
		words = ordered.Add(words, fewest...)
	}
	return words
}

// differingParts returns nil unless the names have one form, as they do with random parts.
func differingParts(name, other string) (differing []string) {
	const shortest = 3 // below that, it is rather a revision or an index
	ours, theirs := kube.NamePart.FindAllString(name, -1), kube.NamePart.FindAllString(other, -1)
	if !slices.EqualFunc(ours, theirs, func(a, b string) bool { return a == b || len(a) == len(b) && len(a) >= shortest }) {
		return nil
	}
	for i, part := range ours {
		if part != theirs[i] {
			differing = append(differing, part)
		}
	}
	return differing
}
