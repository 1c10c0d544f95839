package redact

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	// deepest bounds values within values, such as a URL in a YAML file in base64.
	deepest = 4
	// longestSetting is the length past which what follows a "=" is not searched for further ones.
	longestSetting = 8 << 10
)

var (
	// secretName matches the names of fields whose value is a secret, however plain it looks.
	secretName = regexp.MustCompile(`(?i)(pass(word|wd|phrase)?|pwd|pw|secret|token|credential|salt|\bpin|\bsig|signature|` +
		`(api|app|access|secret|private|encryption|signing|shared|license|master|account|client)[-_. ]?key)s?$`)
	// login matches "user:password@" in an address, with or without a scheme. The last "@" counts.
	login = regexp.MustCompile(`(?:://|^|[\s"'=])([^\s:/@"'=]*):([^\s/"']\S*)@(sha256:)?`)
	// setting matches a line of a properties, INI, TOML or shell file, or of redis.conf.
	setting = regexp.MustCompile(`^(?:export[ \t]+)?([\w.\[\]-]+)(?:[ \t]*[=:][ \t]*|[ \t]+)(\S.*)$`)
	// pair matches one of several on a line: in a query, a connection string, a command, XML or .netrc.
	pair = regexp.MustCompile(`([\w.-]+)["']?(?:[ \t]*=[ \t]*|>|: ?)("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s;&,<>"']+)|(?i:\b(password)[ \t]+(\S+))`)
	// armoured matches a key or a certificate, whose lines are masked anyway.
	armoured = regexp.MustCompile(`(?s)-----BEGIN .*?-----END [^\n]*`)
)

// parts gathers the pieces of values that are secrets by themselves.
type parts struct {
	found map[string]bool
	// searched holds the texts that need no second look: most are reached in several ways.
	searched map[string]bool
}

// withParts returns values and their secret parts.
func withParts(values map[string]bool) map[string]bool {
	p := parts{found: maps.Clone(values), searched: map[string]bool{}}
	for value := range values {
		clear(p.searched)
		p.search(value, 0)
	}
	return p.found
}

// take adds a field's value, if its name or its looks call for that, and searches it.
func (p parts) take(name, value string, depth int) {
	if value = strings.TrimSpace(value); !p.found[value] && (isSecretName(name) || len(value) >= distinctive && !everyday(value)) {
		p.found[value] = true
	}
	p.search(value, depth+1)
}

// search reads a text in every way that it may be meant. A wrong reading finds little, and hides nothing that the right one finds.
func (p parts) search(text string, depth int) {
	if depth > deepest || len(text) < shortest || p.searched[text] || !utf8.ValidString(text) {
		return
	}
	p.searched[text] = true
	text = armoured.ReplaceAllString(text, "")
	if decoded, ok := fromBase64(text); ok {
		// That is how Docker and HTTP hold a login.
		if user, password, ok := strings.Cut(decoded, ":"); ok && !strings.ContainsAny(user, " \n\"{") && !strings.HasPrefix(password, " ") {
			p.takeLogin(user, password, depth)
		}
		p.take("", decoded, depth)
		return
	}
	// A key may stand anywhere in a text of unknown form, such as at the end of a webhook's address.
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_~+-", r)
	}) {
		if len(word) >= distinctive && !p.found[word] && !everyday(word) {
			p.found[word] = true
		}
	}
	if !strings.ContainsAny(text, ":=>[ \t") {
		return
	}
	if p.searchDocuments(text, depth) && json.Valid([]byte(text)) {
		return // it has no other reading
	}
	for line := range strings.Lines(text) {
		p.searchLine(strings.TrimSpace(line), depth)
	}
}

func (p parts) searchLine(text string, depth int) {
	if !strings.ContainsAny(text, ":=> \t") {
		return
	}
	for _, m := range login.FindAllStringSubmatch(text, -1) {
		// A later "@" may be that of another address, or of a query.
		if first, rest, _ := strings.Cut(m[2], "@"); strings.Contains(rest, "/") {
			p.takeLogin(m[1], first, depth)
		}
		if m[3] == "" { // or else it is an image's tag
			p.takeLogin(m[1], m[2], depth)
		}
	}
	// Several words are a sentence, unless a name says otherwise.
	if m := setting.FindStringSubmatch(text); m != nil && (isSecretName(m[1]) || !strings.ContainsAny(unquote(m[2]), " \t")) {
		p.takeQuoted(m[1], m[2], depth)
	}
	for _, m := range pair.FindAllStringSubmatch(text, -1) {
		p.takeQuoted(m[1]+m[3], m[2]+m[4], depth)
	}
}

func (p parts) takeLogin(user, password string, depth int) {
	p.take("password", password, depth)
	if plain, err := url.PathUnescape(password); err == nil {
		p.found[plain], password = true, plain
	}
	// In base64, a short password shows only with its user.
	p.found[base64.StdEncoding.EncodeToString([]byte(user+":"+password))] = true
}

func (p parts) takeQuoted(name, value string, depth int) {
	if _, encoded := fromBase64(value); len(value) > longestSetting && !encoded {
		depth = deepest
	}
	p.take(name, unquote(value), depth)
	if isSecretName(name) {
		p.found[unescape(unquote(value))] = true
	}
}

// searchDocuments reads a text as YAML or JSON, and reports whether it is that.
func (p parts) searchDocuments(text string, depth int) bool {
	var walk func(name string, node *yaml.Node)
	walk = func(name string, node *yaml.Node) {
		switch node.Kind {
		case yaml.ScalarNode:
			p.take(name, node.Value, depth)
		case yaml.MappingNode:
			for i := 0; i+1 < len(node.Content); i += 2 {
				key := node.Content[i].Value
				if key == "value" && i >= 2 && node.Content[i-2].Value == "name" { // as in a container's "env"
					key = node.Content[i-1].Value
				}
				walk(key, node.Content[i+1])
			}
		default:
			for _, item := range node.Content {
				walk(name, item)
			}
		}
	}
	found := false
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; found = true {
		var document yaml.Node
		if documents.Decode(&document) != nil || len(document.Content) == 0 || document.Content[0].Kind == yaml.ScalarNode {
			return found
		}
		walk("", &document)
	}
}

func isSecretName(name string) bool {
	const ending = 16 // as long as the longest that matches
	return secretName.MatchString(name[max(0, len(name)-ending):])
}

func unquote(value string) string {
	value = strings.TrimSpace(value)
	if plain, err := strconv.Unquote(value); err == nil {
		return plain
	}
	if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
		return value[1:last]
	}
	return value
}

// fromBase64 returns what a text encodes, if that is a text too.
func fromBase64(text string) (string, bool) {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(text), "="))
	return string(data), err == nil && len(data) >= distinctive-2 && utf8.Valid(data) &&
		!strings.ContainsFunc(string(data), func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) })
}

var (
	// wordsOnly matches words in any of the usual cases, such as "ReadWriteOnce", "clusterIP" and "DEBUG".
	wordsOnly = regexp.MustCompile(`^([a-z]+|[A-Z]+|([a-z]{2,}|[A-Z]{2,5})?([A-Z][a-z]{2,}|If|To|On|Of|In|Is|By)+([A-Z]{2,4}s?)?|[a-z]{2,}[A-Z]{2,4}s?)$`)
	// figure matches a number, a size, a time or a version.
	figure = regexp.MustCompile(`^(\d{1,10}|\d{1,5}(ms|[smhd]|[kKMGT]i?[bB]?)|v\d{1,3}((alpha|beta)\d)?|k8s)$`)
	// numbered matches such as "sha256" and "Postgres16".
	numbered        = regexp.MustCompile(`^([A-Z]?[a-z]+|[A-Z]+)\d{1,3}$`)
	unpronounceable = regexp.MustCompile(`(?i)[^aeiouy]{6}|[jqxz].*[jqxz].*[jqxz]`)
)

// everyday reports whether a text is made of words and figures, as names, hosts and settings are.
func everyday(text string) bool {
	withNumber := 0
	for _, piece := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("-_./:,=*$ \t", r) }) {
		switch {
		case figure.MatchString(piece):
		case numbered.MatchString(piece) && len(piece) <= 10:
			withNumber++
		case !wordsOnly.MatchString(piece), len(piece) >= distinctive && unpronounceable.MatchString(piece):
			return false
		}
	}
	return withNumber < 2
}
