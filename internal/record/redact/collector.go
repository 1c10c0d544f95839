package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// maxDepth bounds the search for values within values, such as a URL in a YAML file in base64.
const maxDepth = 4

// collector searches objects and values for secrets and for public words.
type collector struct {
	found  map[string]level
	public *publicWords
	// additions counts the changes to found.
	additions int
	// searched holds the lowest nesting depth at which each text was searched. It saves work, since most texts occur many
	// times.
	searched map[searchedText]int
}

type searchedText struct {
	text   string
	source source
}

func newCollector() *collector {
	return &collector{found: map[string]level{}, public: newPublicWords(), searched: map[searchedText]int{}}
}

// revision returns a number that grows whenever the collector finds something new.
func (c *collector) revision() int { return c.additions + c.public.count() }

func (c *collector) add(value string, l level) {
	if l > c.found[value] && value != "" {
		c.found[value] = l
		c.additions++
	}
}

func (c *collector) searchDocument(fields map[string]any, from source) {
	if fields["kind"] != "CustomResourceDefinition" { // its schema is large, and describes passwords without holding any
		c.walk(fields, field{source: from}, 0)
	}
}

// walk searches decoded JSON or YAML.
func (c *collector) walk(value any, f field, depth int) {
	switch v := value.(type) {
	case map[string]any:
		c.walkMap(v, f, depth)
	case []any:
		for _, item := range v {
			c.walk(item, f, depth)
		}
		for _, argument := range secretArguments(v, f.source) {
			c.add(argument.value, argument.level)
		}
	case float64:
		c.collectField(f, fmt.Sprint(v), depth) // as a template prints it: 1.234567e+06
		c.collectField(f, strconv.FormatFloat(v, 'f', -1, 64), depth)
	default:
		if text, isScalar := scalarText(v); isScalar {
			c.collectField(f, text, depth)
		}
	}
}

func (c *collector) walkMap(fields map[string]any, f field, depth int) {
	isSecret := isSecretObject(fields)
	if isSecret {
		for key, value := range Values(&unstructured.Unstructured{Object: fields}) {
			c.collectSecretValue(key, value, depth)
			c.public.addOrdinary(key)
		}
	}
	for key, item := range fields {
		if f.source == fromObject {
			c.public.addOrdinary(key)
		}
		if !isSecret || key != "data" && key != "stringData" {
			c.walk(item, f.child(fields, key), depth)
		}
	}
}

// scalarText returns a string or a number as text.
func scalarText(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case int, int64, float64, json.Number:
		return fmt.Sprint(v), true
	}
	return "", false
}

// collectSecretValue adds a whole value of a Secret. It is secret whatever its key, unless it is a number such as a port.
func (c *collector) collectSecretValue(key, value string, depth int) {
	f := namedField(key, fromSecret)
	if !shortNumber.MatchString(strings.TrimSpace(value)) {
		c.add(value, secret)
	}
	c.collectField(f, value, depth)
}

// collectField adds a value if the name of its field shows it to be secret, and searches it for secret parts.
func (c *collector) collectField(f field, value string, depth int) {
	value = strings.TrimSpace(value)
	l := f.levelOf(value)
	if f.source == fromSecret {
		l = max(l, levelInSecret(f, value))
	}
	c.add(value, l)
	if decoded, isText := fromBase64(value); isText && l == password {
		c.add(strings.TrimSpace(decoded), password)
	}
	if l == notSecret && f.source == fromObject {
		c.public.addField(f, value)
	}
	mayHoldKey := f.source == fromValues && f.class != settingName && f.class != referenceName || f.class >= suspectName
	if mayHoldKey && !f.inLabels {
		c.collectKeyLikeWords(value)
	}
	c.searchText(value, f.source, depth+1)
}

// collectKeyLikeWords adds the words of a short value that look like generated keys, such as the end of a webhook's URL.
func (c *collector) collectKeyLikeWords(value string) {
	const longestValue = 512 // a longer one is a file or a certificate
	if len(value) > longestValue || strings.Contains(value, "\n") {
		return
	}
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if looksLikeKey(word) {
			c.add(word, secret)
		}
	}
}

// pemBlock matches a key or a certificate.
var pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]*)-----(.*?)-----END [^\n]*`)

// searchText searches a text in each format that it might have: PEM, base64, YAML, JSON, settings and commands. Trying a
// wrong format finds little, and does not keep the right format from finding its secrets.
func (c *collector) searchText(text string, from source, depth int) {
	if depth > maxDepth+1 || len(text) < minSecretLength || !c.markSearched(text, from, depth) || !utf8.ValidString(text) {
		return
	}
	text = c.collectPrivateKeys(text)
	if decoded, isText := fromBase64(text); isText {
		c.searchDecoded(decoded, from, depth)
		return
	}
	switch from {
	case fromSecret:
		c.collectUnusualWords(text)
	case fromObject:
		c.public.addKubectlArguments(text)
	}
	if from != fromSecret && !mayHoldSecret(text) {
		return
	}
	if c.searchYAML(text, from, depth) && json.Valid([]byte(text)) {
		return // JSON needs no search in other formats
	}
	for _, p := range findCandidates(text, from, suspectName) {
		c.collectCandidate(p, text[p.start:p.end], from, depth)
	}
	if from == fromSecret {
		c.searchSecretLines(text, depth)
	}
}

// markSearched records that a text is being searched. It returns false if the text was already searched at this depth or a
// lower one, so that another search would find nothing new.
func (c *collector) markSearched(text string, from source, depth int) bool {
	key := searchedText{text, from}
	if earlier, wasSearched := c.searched[key]; wasSearched && earlier <= depth {
		return false
	}
	c.searched[key] = depth
	return true
}

// collectPrivateKeys adds the lines of each private key in a text, and returns the text without any PEM block.
func (c *collector) collectPrivateKeys(text string) string {
	if !strings.Contains(text, "-----BEGIN ") {
		return text
	}
	for _, block := range pemBlock.FindAllStringSubmatch(text, -1) {
		if !strings.Contains(block[1], "PRIVATE") {
			continue
		}
		for line := range strings.FieldsSeq(strings.ReplaceAll(block[2], `\n`, "\n")) {
			c.add(line, secretIf(looksRandom(line)))
		}
	}
	return pemBlock.ReplaceAllString(text, "")
}

// searchDecoded searches a text that was in base64.
func (c *collector) searchDecoded(decoded string, from source, depth int) {
	// Docker and HTTP hold a login as "user:password".
	user, pass, hasColon := strings.Cut(decoded, ":")
	if hasColon && !strings.ContainsAny(user, " \n\"{") && !isOneOf(pass, 0, " \n/") {
		c.collectLogin(user, strings.TrimSpace(pass), from, depth)
	}
	c.collectField(field{source: from}, decoded, depth)
}

func (c *collector) collectCandidate(p candidate, value string, from source, depth int) {
	if p.level == notSecret {
		return
	}
	if p.isLogin {
		c.collectLogin(p.user, value, from, depth)
		return
	}
	c.add(value, p.level)
	c.add(unescape(value), p.level)
	c.searchText(value, from, depth+1)
}

func (c *collector) collectLogin(user, pass string, from source, depth int) {
	if cannotBeSecret(pass) {
		return
	}
	c.collectField(namedField("password", from), pass, depth)
	pass = unescapeURL(pass)
	c.add(pass, password)
	// A short password shows in base64 only together with its user.
	c.add(base64.StdEncoding.EncodeToString([]byte(user+":"+pass)), secret)
	c.public.addOrdinary(user)
}

// searchYAML reads a text as YAML or JSON, and reports whether it is that.
func (c *collector) searchYAML(text string, from source, depth int) bool {
	if !strings.ContainsAny(text, ":[") {
		return false
	}
	isYAML := false
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if decoder.Decode(&document) != nil || len(document.Content) == 0 {
			return isYAML
		}
		if root := document.Content[0]; root.Kind != yaml.ScalarNode {
			isYAML = true
			c.walkYAML(decodeYAML(root), from, depth)
		}
	}
}

func (c *collector) walkYAML(document any, from source, depth int) {
	if fields, isMap := document.(map[string]any); !isMap || fields["kind"] != "CustomResourceDefinition" {
		c.walk(document, field{source: from}, depth)
	}
}

// decodeYAML returns a node as maps, lists and strings. Unlike yaml's own decoder it keeps each scalar as it is
// written, accepts duplicate keys and follows no alias.
func decodeYAML(node *yaml.Node) any {
	switch node.Kind {
	case yaml.ScalarNode:
		return node.Value
	case yaml.MappingNode:
		fields := map[string]any{}
		for i := 0; i+1 < len(node.Content); i += 2 {
			fields[node.Content[i].Value] = decodeYAML(node.Content[i+1])
		}
		return fields
	}
	var items []any
	for _, item := range node.Content {
		items = append(items, decodeYAML(item))
	}
	return items
}

// fromBase64 returns what a text encodes, and reports whether that is a text too.
func fromBase64(text string) (decoded string, isText bool) {
	const shortestDecoded = 6
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(text), "="))
	if err != nil || len(data) < shortestDecoded || !utf8.Valid(data) {
		return "", false
	}
	isBinary := func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) }
	return string(data), !strings.ContainsFunc(string(data), isBinary)
}
