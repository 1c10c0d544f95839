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

// This file learns about a chart by comparing two renders of it.

// unlikelyName is a release name that no chart contains by chance.
const unlikelyName = "zq7"

// WordsWithReleaseName returns the words and labels in a release's objects that contain its name. By rendering the release
// under another name, it finds out for each whether the name in it came from .Release.Name. It returns nil if the chart
// cannot be rendered without a cluster.
func (r Release) WordsWithReleaseName(rendered *manifest.Set, kubernetes string) []record.Word {
	if rendered == nil {
		return nil
	}
	// The second name is for a chart that renders only if the release's name has a certain prefix.
	prefix := r.Release[:min(len(r.Release), kube.MaxReleaseName-len(unlikelyName))]
	for _, otherName := range []string{unlikelyName, prefix + unlikelyName} {
		renamed := r
		renamed.Release = otherName
		other, err := renamed.RenderOffline(kubernetes, nil)
		if err != nil {
			continue
		}
		var words []record.Word
		otherWords := wordsIn(other)
		for _, text := range slices.Sorted(maps.Keys(wordsIn(rendered))) {
			withoutLabelKey := text[strings.Index(text, "=")+1:]
			if strings.Contains(withoutLabelKey, r.Release) {
				words = append(words, record.Word{Text: text, Template: templateOf(text, r.Release, otherName, otherWords)})
			}
		}
		return words
	}
	return nil
}

// templateOf returns the template text that produces a word, such as "{{ .Release.Name }}-db" for "shop-db". name is the
// release's name, and otherWords are the words of a render under otherName. It returns "" if the text is not known, as for a
// word that a named template produces.
func templateOf(word, name, otherName string, otherWords map[string]bool) string {
	for at := range word {
		if rest, ok := strings.CutPrefix(word[at:], name); ok && otherWords[word[:at]+otherName+rest] {
			return word[:at] + "{{ .Release.Name }}" + rest
		}
	}
	// A word that both renders have is a literal, unless the other render also has the word with the other release name as a
	// prefix. The usual fullname helper does that: for the chart "shop", it gives "shop" in the release "shop", and
	// "zq7-shop" in the release "zq7".
	key, value, isLabel := strings.Cut(word, "=")
	alsoPrefixed := otherWords[otherName+"-"+word] || isLabel && otherWords[key+"="+otherName+"-"+value]
	if otherWords[word] && !alsoPrefixed {
		return word
	}
	return ""
}

var wordPattern = regexp.MustCompile(`[a-z0-9][a-z0-9-]{0,252}`)

// wordsIn returns the words in a set's objects that could be names, and each label as "key=value". Of a Secret or a CRD,
// it reads only the metadata.
func wordsIn(set *manifest.Set) map[string]bool {
	words := map[string]bool{}
	collect := func(mappingKey, entryKey, text string) {
		for _, word := range wordPattern.FindAllString(text, -1) {
			words[word] = true
		}
		if mappingKey == "labels" {
			words[entryKey+"="+text] = true
		}
	}
	for _, doc := range set.Docs {
		if kind := kube.ObjectKind(doc.Unstructured); kind == kube.Secret || kind == kube.CRD {
			visitStrings("", doc.Object["metadata"], collect)
		} else {
			visitStrings("", doc.Object, collect)
		}
	}
	return words
}

// GeneratedSecretKeys returns the keys of a release's Secrets whose values differ from one render to the next,
// by the Secret's name.
func (r Release) GeneratedSecretKeys(rendered *manifest.Set, kubernetes string) map[string][]string {
	again, err := r.RenderOffline(kubernetes, nil)
	if err != nil || rendered == nil || len(again.Docs) != len(rendered.Docs) {
		return nil
	}
	keys := map[string][]string{}
	for i, doc := range rendered.Docs {
		if kube.ObjectKind(doc.Unstructured) != kube.Secret {
			continue
		}
		for _, field := range []string{"data", "stringData"} {
			values, _ := doc.Object[field].(map[string]any)
			for _, key := range slices.Sorted(maps.Keys(values)) {
				if kube.Field(doc.Unstructured, field, key) != kube.Field(again.Docs[i].Unstructured, field, key) {
					keys[doc.GetName()] = append(keys[doc.GetName()], key)
				}
			}
		}
	}
	return keys
}

// RandomWords returns the parts of the objects' names that differ in another render of the same release.
func RandomWords(rendered, other *manifest.Set) []string {
	if other == nil {
		return nil
	}
	var words []string
	renamed := docsOnlyIn(other, rendered)
	for _, doc := range docsOnlyIn(rendered, other) {
		// The same object in the other render is the one whose name differs in the fewest parts.
		var fewest []string
		for _, candidate := range renamed {
			if candidate.GetKind() != doc.GetKind() || candidate.Source.File != doc.Source.File {
				continue
			}
			differing := differingParts(doc.GetName(), candidate.GetName())
			if differing != nil && (fewest == nil || len(differing) < len(fewest)) {
				fewest = differing
			}
		}
		words = ordered.Add(words, fewest...)
	}
	return words
}

// docsOnlyIn returns the objects of a set whose kind and name another set lacks.
func docsOnlyIn(set, other *manifest.Set) []manifest.Doc {
	id := func(doc manifest.Doc) string { return doc.GetKind() + "/" + doc.GetName() }
	inOther := map[string]bool{}
	for _, doc := range other.Docs {
		inOther[id(doc)] = true
	}
	return slices.DeleteFunc(slices.Clone(set.Docs), func(doc manifest.Doc) bool { return inOther[id(doc)] })
}

// differingParts returns the parts of a name that differ in another. It returns nil unless the parts of both names have
// the same lengths, as they do if only random parts differ.
func differingParts(name, other string) []string {
	const shortestRandomPart = 3 // a shorter one is more likely a revision or an index
	parts, otherParts := kube.NamePart.FindAllString(name, -1), kube.NamePart.FindAllString(other, -1)
	sameForm := func(a, b string) bool { return a == b || len(a) == len(b) && len(a) >= shortestRandomPart }
	if !slices.EqualFunc(parts, otherParts, sameForm) {
		return nil
	}
	var differing []string
	for i, part := range parts {
		if part != otherParts[i] {
			differing = append(differing, part)
		}
	}
	return differing
}
