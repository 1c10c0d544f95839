package sample

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"k8s.io/utils/ptr"

	"github.com/lifecycle/lifecycle/internal/text/matching"
)

// plainText is the value of a string about which nothing is known.
const plainText = "sample"

// Every made-up address is one that is reserved for examples, so that an operator reaches nothing with it.
const (
	noHost    = "nothing.invalid"
	noURL     = "https://" + noHost
	noIP      = "192.0.2.1"
	noNetwork = "192.0.2.0/24"
)

// formats holds a valid string for each format that a schema may ask for.
var formats = map[string]string{
	"byte":      "YQ==",
	"cidr":      noNetwork,
	"date":      "2000-01-01",
	"date-time": "2000-01-01T00:00:00Z",
	"datetime":  "2000-01-01T00:00:00Z",
	"duration":  "1h",
	"email":     "sample@" + noHost,
	"hostname":  noHost,
	"ipv4":      noIP,
	"ipv6":      "2001:db8::1",
	"mac":       "00:00:5e:00:53:00",
	"uri":       noURL,
	"uuid":      "00000000-0000-4000-8000-000000000000",
	"uuid4":     "00000000-0000-4000-8000-000000000000",
}

// usualTexts are the strings that fields usually hold whose names end in certain words. A schema seldom says that a string is a
// duration or a quantity, yet an operator cannot read an object in which it is none.
var usualTexts = []struct {
	endings []string
	text    string
}{
	{[]string{"url", "uri", "endpoint"}, noURL},
	{[]string{"image", "imagename", "repository"}, noHost + "/sample"},
	{[]string{"host", "hostname", "domain", "server", "address", "dnsname", "fqdn"}, noHost},
	{[]string{"interval", "timeout", "duration", "period", "ttl", "delay", "after"}, "1h"},
	{[]string{"schedule", "cron"}, "0 0 1 1 *"},
	{[]string{"size", "storage", "memory", "capacity"}, "1Gi"},
	{[]string{"apiversion"}, "v1"},
	{[]string{"version"}, "1.0.0"},
	{[]string{"cidr", "subnet"}, noNetwork},
	{[]string{"ip"}, noIP},
	{[]string{"email"}, formats["email"]},
	{[]string{"path"}, "/sample"},
	{[]string{"port", "cpu", "replicas"}, "1"},
}

// text returns a string that the field's schema allows, as like a real one as it can.
func (f field) text() string {
	texts := f.texts()
	if len(texts) == 0 {
		return plainText
	}
	// The items of a list may have to differ.
	return texts[f.position()%len(texts)]
}

// position returns the index in the nearest list that holds the field, or 0.
func (f field) position() int {
	for at := &f; at.parent != nil; at = at.parent {
		if at.parent.Type == "array" {
			i, _ := strconv.Atoi(at.key)
			return max(0, i)
		}
	}
	return 0
}

// texts returns several strings that the field's schema allows, the likeliest first.
func (f field) texts() []string {
	if text, known := formats[f.Format]; known && f.allows(text) {
		return []string{text}
	}
	candidates := f.likelyTexts()
	for i := range f.position() + 1 {
		candidates = append(candidates, distinct(plainText, i))
	}
	for _, usual := range usualTexts {
		candidates = append(candidates, usual.text)
	}
	const longest = 256
	minLength := int(min(ptr.Deref(f.MinLength, 0), longest))
	candidates = append(candidates, "Sample", strings.Repeat("a", max(1, minLength)))
	for _, extra := range []int{0, 1, minLength / 2, minLength} {
		candidates = append(candidates, matching.Texts(f.Pattern, extra)...)
	}
	pattern := f.pattern()
	return slices.DeleteFunc(candidates, func(text string) bool { return !f.fits(text) || !pattern.MatchString(text) })
}

// likelyTexts returns the strings that the field's name suggests.
func (f field) likelyTexts() []string {
	if f.key == "name" && f.parent.key == "metadata" && f.parent.parent.parent == nil {
		return []string{f.request.Name}
	}
	var texts []string
	if name := f.referredName(); name != "" {
		texts = append(texts, name)
	}
	key := f.ownName()
	for _, usual := range usualTexts {
		if slices.ContainsFunc(usual.endings, func(ending string) bool { return endsInWord(key, ending) }) {
			texts = append(texts, usual.text)
		}
	}
	return texts
}

// ownName returns the field's key or, for an item of a list, the singular of the list's key.
func (f field) ownName() string {
	if f.parent != nil && f.parent.Type == "array" {
		return strings.TrimSuffix(f.parent.ownName(), "s")
	}
	return f.key
}

// endsInWord reports whether a key such as "backupURL" ends in a word, which is given in lower case.
func endsInWord(key, word string) bool {
	start := len(key) - len(word)
	if start < 0 || !strings.EqualFold(key[start:], word) {
		return false
	}
	return start == 0 || key[start] != word[0] || key[start-1] == '_'
}

// referenceSuffix matches what a key adds to the name of the kind that it refers to.
var referenceSuffix = regexp.MustCompile(`(ref|reference)?(name)?$`)

// referredName returns the name of the other object that a field such as "clusterName" or "clusterRef.name" refers to, or "".
func (f field) referredName() string {
	key := f.ownName()
	if key == "name" {
		key = f.parent.ownName()
	}
	noun := referenceSuffix.ReplaceAllString(strings.ToLower(key), "")
	kinds := slices.Sorted(maps.Keys(f.request.Others))
	kinds = slices.DeleteFunc(kinds, func(kind string) bool { return kind == f.request.CRD.Spec.Names.Kind })
	if noun == "" {
		return ""
	}
	// A kind often has the product's name in front, as in KafkaCluster, so the shortest kind fits best.
	slices.SortStableFunc(kinds, func(a, b string) int { return len(a) - len(b) })
	for _, kind := range kinds {
		if endsInWord(kind, noun) {
			return f.request.Others[kind]
		}
	}
	return ""
}

// allows reports whether a string meets the field's pattern and its bounds on the length.
func (f field) allows(text string) bool { return f.fits(text) && f.pattern().MatchString(text) }

func (f field) fits(text string) bool {
	length := int64(utf8.RuneCountInString(text))
	return length >= ptr.Deref(f.MinLength, 0) && length <= ptr.Deref(f.MaxLength, length)
}

// pattern returns the field's pattern. The API server ignores none, so an invalid one is not seen in practice.
func (f field) pattern() *regexp.Regexp {
	pattern, err := regexp.Compile(f.Pattern)
	if err != nil {
		return regexp.MustCompile("")
	}
	return pattern
}

// distinct returns a text itself for 0, and a different one for each other number.
func distinct(text string, number int) string {
	if number == 0 {
		return text
	}
	return text + strconv.Itoa(number)
}
