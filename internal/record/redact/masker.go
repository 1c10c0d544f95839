package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	masked = record.Masked
	// maskedBase64 is the mask in base64. It keeps a field that must be base64 decodable.
	maskedBase64 = "W21hc2tlZF0="
)

// encodedCredential matches a JSON web token, and a private key in base64 as a kubeconfig has it.
var encodedCredential = regexp.MustCompile(`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}|` +
	`LS0tLS1CRUdJTi[A-Za-z0-9+/]{0,24}(?:UFJJVkFURS|BSSVZBVE|QUklWQVRF)[A-Za-z0-9+/=]+`)

// masker replaces the secrets that a collector has found.
type masker struct {
	found  map[string]level
	public publicIndex
	// inData holds the strings to mask in objects and templates, and inOutput those to mask in logs and messages.
	inData, inOutput *needleSet
	// maskedData holds the result for each string of an object, since most come up many times.
	maskedData map[string]string
}

func newMasker(found map[string]level, public publicIndex) *masker {
	var inData, inOutput []needle
	for value, l := range found {
		needles := needlesFor(value, l, public)
		inOutput = append(inOutput, needles...)
		if l >= secret {
			inData = append(inData, needles...)
		}
	}
	return &masker{
		found:      found,
		public:     public,
		inData:     newNeedleSet(inData),
		inOutput:   newNeedleSet(inOutput),
		maskedData: map[string]string{},
	}
}

// maskData masks a string of an object, or the text of a template.
func (m *masker) maskData(text string) string {
	result, isKnown := m.maskedData[text]
	if !isKnown {
		result = m.mask(text, m.inData)
		m.maskedData[text] = result
	}
	return result
}

// maskOutput masks a line of a log, an error or another message.
func (m *masker) maskOutput(text string) string { return m.mask(text, m.inOutput) }

func (m *masker) mask(text string, needles *needleSet) string {
	if strings.Contains(text, "eyJ") || strings.Contains(text, "LS0tLS1CRUdJTi") {
		text = encodedCredential.ReplaceAllString(text, maskedBase64)
	}
	found := needles.find(text)
	if len(needles.byStart) > 0 && strings.ContainsAny(text, escapeCharacters) {
		plain, origins := withoutEscapes(text)
		for _, match := range needles.find(plain) {
			found = append(found, span{start: origins[match.start].start, end: origins[match.end-1].end, isBase64: match.isBase64})
		}
	}
	for _, p := range findCandidates(text, fromObject, passwordName) {
		if m.holdsPassword(p, text[p.start:p.end]) {
			found = append(found, span{start: p.start, end: p.end})
		}
	}
	return replaceSpans(text, mergeSpans(text, found))
}

// holdsPassword reports whether a candidate must be masked even if the search for known secrets misses it. That search
// misses a password that is a public word or very short, and one that a program generated or fetched while it ran.
func (m *masker) holdsPassword(p candidate, value string) bool {
	if m.found[value] == password || p.isLogin {
		return true
	}
	return p.level == password && looksRandom(value) && !m.public.contains(value)
}

func replaceSpans(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	copied := 0
	for _, s := range spans {
		out.WriteString(text[copied:s.start])
		if s.isBase64 {
			out.WriteString(maskedBase64)
		} else {
			out.WriteString(masked)
		}
		// The lines that follow keep their numbers.
		out.WriteString(strings.Repeat("\n", strings.Count(text[s.start:s.end], "\n")))
		copied = s.end
	}
	return out.String() + text[copied:]
}

// mergeSpans sorts spans, joins those that overlap, and extends each one in base64 to the whole run around it.
func mergeSpans(text string, spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var merged []span
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.start < merged[last].end {
			previous := merged[last]
			s = span{start: previous.start, end: max(s.end, previous.end), isBase64: s.isBase64 || previous.isBase64}
			merged = merged[:last]
		}
		if s.isBase64 {
			earliest := 0
			if len(merged) > 0 {
				earliest = merged[len(merged)-1].end
			}
			s = wholeBase64Run(text, s, earliest)
		}
		merged = append(merged, s)
	}
	return merged
}

// wholeBase64Run extends a span over the base64 on both sides, but not to before earliest.
func wholeBase64Run(text string, s span, earliest int) span {
	for s.start > earliest && (isAlphanumeric(text, s.start-1) || isOneOf(text, s.start-1, "+/")) {
		s.start--
	}
	for isAlphanumeric(text, s.end) || isOneOf(text, s.end, "+/=") {
		s.end++
	}
	return s
}
