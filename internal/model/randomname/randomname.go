// Package randomname recognises the parts of an object's name that change from run to run,
// so that a finding about the object can be recognised in the next run.
package randomname

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Wildcard replaces each random part of a name.
const Wildcard = "*"

var (
	uuid      = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	timestamp = regexp.MustCompile(`\d{8,}`)

	randomLooking = regexp.MustCompile(strings.Join([]string{
		`^[^aeiouy]{5,}$`,       // a suffix from Kubernetes, which has no vowels
		`\d{3}`,                 // $RANDOM, a process ID or a time
		`\d[A-Za-z].*\d`,        // a hash, with letters between digits
		`[A-Za-z].*\d[A-Za-z].`, // a hash or mktemp, with a digit between letters
		`^\d[A-Za-z].{3}`,       // the same, with a digit first
	}, "|"))
)

// Facts is what is known about the random parts of object names in one test run. Each field may be empty.
type Facts struct {
	// Namespaces are those whose names were generated for the run.
	Namespaces []string
	// Words are the parts of names that changed when the chart was rendered a second time.
	Words []string
	// GenerateName is the object's metadata.generateName.
	GenerateName string
	// Release, if set, makes Mask also replace a word that merely looks random, unless the release's chart contains the
	// word. If the release's manifests were not recorded, that exception cannot be checked, so no such word is replaced.
	Release *record.Release
}

// Mask replaces each random part of an object's name with Wildcard. A UUID always counts as random.
func Mask(name string, facts Facts) string {
	if facts.GenerateName != "" {
		name = facts.GenerateName + Wildcard
	}
	name = uuid.ReplaceAllString(MaskNamespaces(name, facts.Namespaces), Wildcard)
	mayGuess := facts.Release != nil && len(facts.Release.Manifests) > 0
	return kube.NamePart.ReplaceAllStringFunc(name, func(word string) string {
		switch {
		case slices.Contains(facts.Words, word):
			return Wildcard
		case !mayGuess, !looksRandom(word), isWrittenIn(facts.Release, word):
			return word
		case isRenderedBy(facts.Release, word):
			// The word comes from the values or from a template function. Only a timestamp in it is certain to differ in the
			// next run.
			return timestamp.ReplaceAllString(word, Wildcard)
		default:
			return Wildcard
		}
	})
}

// MaskNamespaces replaces each of the namespaces with Wildcard, wherever it occurs in a text.
func MaskNamespaces(text string, namespaces []string) string {
	// The longest goes first, because one namespace may be another with a suffix.
	longestFirst := slices.SortedFunc(slices.Values(namespaces), func(a, b string) int { return len(b) - len(a) })
	for _, namespace := range longestFirst {
		if namespace != "" {
			text = strings.ReplaceAll(text, namespace, Wildcard)
		}
	}
	return text
}

// Alike reports whether two names from different runs differ only in words that look random. The names may be masked.
// It covers what Mask cannot know from one run, such as a hash of the values that changes with the next commit.
//
// sameTemplateLine says that one line of a template gave both names. Their last words may then differ in any way if they
// have the same length, because randAlphaNum can give a word that does not look random.
func Alike(a, b string, sameTemplateLine bool) bool {
	isSeparator := func(r rune) bool { return strings.ContainsRune("-._:", r) }
	wordsOfA := strings.FieldsFunc(a, isSeparator)
	wordsOfB := strings.FieldsFunc(b, isSeparator)
	if len(wordsOfA) != len(wordsOfB) {
		return false
	}
	for i := range wordsOfA {
		isSuffix := i > 0 && i == len(wordsOfA)-1
		if !wordsAlike(wordsOfA[i], wordsOfB[i], isSuffix && sameTemplateLine) {
			return false
		}
	}
	return true
}

func wordsAlike(a, b string, mayBeGenerated bool) bool {
	// A shorter word is more likely an ordinal or a version, as in "data-0" and "data-1".
	const minRandomLength = 4
	if a == b || looksRandom(a) && looksRandom(b) {
		return true
	}
	sameShape := len(a) == len(b) && len(a) >= minRandomLength
	return sameShape && (mayBeGenerated || looksRandom(a) || looksRandom(b))
}

// looksRandom reports whether a word is masked already, or looks as if a program and not a person chose it.
func looksRandom(word string) bool {
	return word == Wildcard || randomLooking.MatchString(word)
}

// isWrittenIn reports whether a word is part of a release's name or of one of its templates.
func isWrittenIn(release *record.Release, word string) bool {
	for _, text := range release.Files {
		if strings.Contains(text, word) {
			return true
		}
	}
	return strings.Contains(release.Name, word)
}

func isRenderedBy(release *record.Release, word string) bool {
	return slices.ContainsFunc(release.Manifests, func(m record.Manifest) bool { return bytes.Contains(m.Body, []byte(word)) })
}
