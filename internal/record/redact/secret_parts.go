package redact

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// This file holds the rules that apply only inside a Secret, where any part may be the secret one.

// longestSetting is the length past which the value of a setting is not searched for further settings.
const longestSetting = 8 << 10

var (
	// looseLogin matches "user:password@" in an address, with or without a scheme. The last "@" counts.
	looseLogin = regexp.MustCompile(`(?:://|^|[\s"'=])([^\s:/@"'=]*):([^\s/"']\S*)@(sha256:)?`)
	// settingLine matches a line of a properties, INI, TOML or shell file, or of redis.conf.
	settingLine = regexp.MustCompile(`^(?:export[ \t]+)?([\w.\[\]-]+)([ \t]*[=:][ \t]*|[ \t]+)(\S.*)$`)
	// inlineSetting matches one of several settings on a line: in a query, a connection string, a command or XML.
	inlineSetting = regexp.MustCompile(`([\w.-]+)["']?(?:[ \t]*=[ \t]*|>|: ?)("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s;&,<>"']+)`)
	// phrase matches words or a number, but no host, path or variable.
	phrase = regexp.MustCompile(`^[[:alnum:]][\w -]*$`)
)

// levelInSecret says how secret a field within a Secret's value is, beyond what its name would say anywhere.
func levelInSecret(f field, value string) level {
	switch {
	case len(value) >= distinctiveLength && !looksOrdinary(value):
		return secret
	case f.class == settingName || f.class == referenceName || f.name == "":
		return notSecret
	case phrase.MatchString(value) && !cannotBeSecret(value):
		return secretInOutput
	}
	return notSecret
}

// collectUnusualWords adds the words that do not look ordinary. A key may stand anywhere in a text of unknown form.
func (c *collector) collectUnusualWords(text string) {
	isSeparator := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_~+-", r)
	}
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		if len(word) >= distinctiveLength && c.found[word] < secret && !looksOrdinary(word) {
			c.add(word, secret)
		}
	}
}

// searchSecretLines reads each line of a Secret's value as an address and as settings.
func (c *collector) searchSecretLines(text string, depth int) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.Contains(line, "@") {
			c.searchLogins(line, depth)
		}
		if strings.ContainsAny(line, ":=> \t") {
			c.searchSettings(line, depth)
		}
	}
}

func (c *collector) searchLogins(line string, depth int) {
	for _, match := range looseLogin.FindAllStringSubmatch(line, -1) {
		user, pass, digest := match[1], match[2], match[3]
		// A later "@" may be that of another address, or of a query.
		if first, rest, _ := strings.Cut(pass, "@"); strings.Contains(rest, "/") {
			c.collectLogin(user, first, fromSecret, depth)
		}
		if digest == "" { // with a digest, it is an image and its tag
			c.collectLogin(user, pass, fromSecret, depth)
		}
	}
}

func (c *collector) searchSettings(line string, depth int) {
	if match := settingLine.FindStringSubmatch(line); match != nil {
		name, separator, value := match[1], strings.TrimSpace(match[2]), match[3]
		isSecretName := classifyName(name) >= ambiguousName
		// Several words are a sentence or a command, unless the name says otherwise.
		isOneWord := !strings.ContainsAny(unquote(value), " \t")
		if !isSecretName && (separator == "" || isHostAndPort(line)) {
			name = "" // the first word is a command or a host
		}
		if isSecretName || isOneWord || separator != "" && phrase.MatchString(unquote(value)) {
			c.collectSetting(name, value, depth)
		}
	}
	for _, match := range inlineSetting.FindAllStringSubmatch(line, -1) {
		if !isHostAndPort(match[0]) {
			c.collectSetting(match[1], match[2], depth)
		}
	}
}

func isHostAndPort(text string) bool {
	host, port, _ := strings.Cut(text, ":")
	return shortNumber.MatchString(port) && objectName.MatchString(host)
}

func (c *collector) collectSetting(name, value string, depth int) {
	if _, isEncoded := fromBase64(value); len(value) > longestSetting && !isEncoded {
		depth = maxDepth + 1
	}
	f := namedField(name, fromSecret)
	value = unquote(value)
	c.collectField(f, value, depth)
	c.add(unescape(value), f.levelOf(value))
}

func unquote(value string) string {
	value = strings.TrimSpace(value)
	if plain, err := strconv.Unquote(value); err == nil {
		return plain
	}
	last := len(value) - 1
	if last > 0 && value[0] == value[last] && isOneOf(value, 0, `"'`) {
		return value[1:last]
	}
	return value
}
