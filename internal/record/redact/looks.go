package redact

import (
	"regexp"
	"strings"
	"unicode"
)

var (
	// wordsOnly matches words in any of the usual cases, such as "ReadWriteOnce", "clusterIP" and "DEBUG".
	wordsOnly = regexp.MustCompile(`^([a-z]+|[A-Z]+|[a-z]{2,}[A-Z]{2,4}s?|` +
		`([a-z]{2,}|[A-Z]{2,5})?([A-Z][a-z]{2,}|If|To|On|Of|In|Is|By)+([A-Z]{2,4}s?)?)$`)
	// numeric matches a number, a size, a duration or a version.
	numeric = regexp.MustCompile(`^(\d{1,10}|\d{1,5}(ms|[smhd]|[kKMGT]i?[bB]?)|v\d{1,3}((alpha|beta)\d)?|k8s)$`)
	// numberedWord matches a word with a number at its end, such as "sha256" and "Postgres16".
	numberedWord = regexp.MustCompile(`^([A-Z]?[a-z]+|[A-Z]+)\d{1,3}$`)
	// camelCase matches whole words that are run together with numbers, such as "Route53Resolver".
	camelCase       = regexp.MustCompile(`^[a-z]*(\d*([A-Z][a-z]{3,}|[A-Z]{2,5}v?\d+|[A-Z]\d+[A-Z][a-z]{3,}))+\d*$`)
	unpronounceable = regexp.MustCompile(`(?i)[^aeiouy]{6}|[jqxz].*[jqxz].*[jqxz]`)

	shortNumber = regexp.MustCompile(`^\d{1,5}$`)
	quantity    = regexp.MustCompile(`^\d{1,5}[mskMG]i?$`)
	uuid        = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	// objectName matches the name of an object or of a key in one, maybe after a namespace.
	objectName = regexp.MustCompile(`^[a-z0-9][a-z0-9._/-]*$`)

	// placeholder matches a value that stands for another: a variable, a command substitution,
	// a template action, a format verb, or the address of a value in a secret store.
	placeholder = regexp.MustCompile(`(?s)^(\\?\$[{(].*[})]|\\?\$([A-Z_][A-Z0-9_]*|[a-z_]+|\d)|\$__\w+\{.*\}|.*\{\{.*\}\}.*|` +
		"`.*`|" + `<.*>|%\w*%?|%\(\w+\)s|__\w+__|\[masked\].*|(vault|ref\+\w+|env|file):.*)$`)
	// location matches a path, the name of a file, or a URL without a login.
	location = regexp.MustCompile(`^(\.{0,2}/[\w./-]*|[\w./-]+\.(key|pem|crt|json|txt|ya?ml|conf)|[a-z]+://[^@\s]*)$`)
)

// switchValues turn something on or off, as in "usePassword: true".
var switchValues = setOf("true false yes no on off none null nil enabled disabled required optional auto")

// looksOrdinary reports whether a text is made of words and numbers, as names, hosts and settings are.
func looksOrdinary(text string) bool {
	isSeparator := func(r rune) bool { return strings.ContainsRune("-_./:,=*$ \t", r) }
	numberedWords := 0
	for piece := range strings.FieldsFuncSeq(text, isSeparator) {
		switch {
		case numeric.MatchString(piece):
		case len(piece) <= 10 && numberedWord.MatchString(piece):
			numberedWords++
		case !wordsOnly.MatchString(piece), len(piece) >= distinctiveLength && unpronounceable.MatchString(piece):
			return false
		}
	}
	return numberedWords < 2
}

// looksRandom reports whether a text is a single word that could be a generated key. It is stricter than !looksOrdinary,
// which is also true of a name such as "s3-eu2".
func looksRandom(text string) bool {
	if len(text) < distinctiveLength || strings.ContainsAny(text, " \t\n") || strings.Contains(text, "://") {
		return false
	}
	if uuid.MatchString(text) {
		return true
	}
	for piece := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("-_./:,=", r) }) {
		if len(piece) >= distinctiveLength && !looksOrdinary(piece) {
			return true
		}
	}
	return false
}

// looksLikeKey reports whether a word is long and mixes both cases with digits. Digests and names do not,
// so such a word is taken for a secret even under a name that says nothing.
func looksLikeKey(word string) bool {
	const shortestKey = 12
	mixed := strings.ContainsFunc(word, unicode.IsUpper) && strings.ContainsFunc(word, unicode.IsLower) &&
		strings.ContainsFunc(word, unicode.IsDigit)
	return len(word) >= shortestKey && mixed && !camelCase.MatchString(word)
}

// looksLikeName reports whether a text could be the name of an object, or of a key in a Secret.
func looksLikeName(text string) bool {
	if strings.Contains(text, " ") {
		return false
	}
	return looksOrdinary(text) || objectName.MatchString(text) && !looksRandom(text)
}

// cannotBeSecret reports whether a value is harmless even under a name such as "password".
func cannotBeSecret(value string) bool {
	if strings.Trim(value, `.,*"'-`) == "" || value == maskedBase64 || switchValues[strings.ToLower(value)] {
		return true
	}
	return placeholder.MatchString(value) || location.MatchString(value) && !looksRandom(value)
}

// isAlphanumeric reports whether a text has an ASCII letter or digit at index i, which may be out of range.
func isAlphanumeric(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// isOneOf reports whether a text has one of the characters at index i, which may be out of range.
func isOneOf(text string, i int, characters string) bool {
	return i >= 0 && i < len(text) && strings.IndexByte(characters, text[i]) >= 0
}
