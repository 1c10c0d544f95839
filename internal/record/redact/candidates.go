package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

// candidate is a range of a text that seems to hold a secret, judging by the text around it.
type candidate struct {
	start, end int
	// level is notSecret where the name suggests a secret but the value reads as prose, as in "bad token: expired". Such a
	// candidate is masked only if its value is known from elsewhere to be a password.
	level level
	// isLogin is set for the password in "user:password", and user is then the user's name.
	isLogin bool
	user    string
}

// contextPattern finds secrets by the text around them. It is tried only on a text that contains one of its hints, which are
// in lower case. Its expression has the group "value" and, if it is for a login, the group "user".
type contextPattern struct {
	hints      []string
	expression *regexp.Regexp
	// needsRandom is set if the expression also matches harmless words, so that only a value that looks random counts.
	needsRandom bool
}

// commandArgument matches the value of a command's option, with or without quotes.
const commandArgument = `(?P<value>"[^"\n]+"|'[^'\n]+'|[^\s"';&|-][^\s"';&|]*)`

// optionOf returns the pattern for an option that takes a password in some programs only.
func optionOf(programs, option string) contextPattern {
	names := strings.Fields(programs)
	expression := `\b(?:` + strings.Join(names, "|") + `)\w*(?:[ \t,](?:[^\n;&|]|\\\n)*?)?[ \t]` + option + commandArgument
	return contextPattern{hints: names, expression: regexp.MustCompile(expression)}
}

func patternOf(hints, expression string) contextPattern {
	return contextPattern{hints: strings.Fields(hints), expression: regexp.MustCompile(expression)}
}

func ifRandom(p contextPattern) contextPattern {
	p.needsRandom = true
	return p
}

var contextPatterns = []contextPattern{
	// The login in a URL. A password may hold a "@" or a "/" that nobody escaped.
	patternOf("@", `://(?P<user>[^\s:/"']*):(?P<value>[^\s"'@]+(?:@[^\s"'/@?,]+)*)@`),
	// The login in an address without a scheme, such as a DSN of Go's MySQL driver.
	patternOf("@", `(?:^|[\s"'=])(?P<user>[\w.-]+):(?P<value>[^\s/"'][^\s"']*)@(?:tcp\(|unix\(|\(|[\w.-]+(?::\d+\b|/))`),
	patternOf("jdbc:oracle", `jdbc:oracle:\w+:(?P<user>\w+)/(?P<value>[^\s@]+)@`),
	// A token instead of a URL's user name.
	ifRandom(patternOf("@", `://(?P<value>[^\s:/"'@]+):?@`)),
	ifRandom(patternOf("bearer basic authorization",
		`(?i)\b(?:bearer|basic|authorization["']?: *["']?\w+) +(?P<value>[\w.~+/=-]+)`)),
	// Keys that their issuers give a prefix, and the webhooks of chat services.
	ifRandom(patternOf("ghp_ gho_ ghs_ github_pat_ glpat- glrt- xox sk_live_ sk_test_ hvs.",
		`\b(?P<value>(?:gh[pos]_|github_pat_|gl(?:pat|rt)-|xox[abps]-|sk_(?:live|test)_|hvs\.)[\w-]{12,})`)),
	ifRandom(patternOf("hooks.slack.com /api/webhooks/",
		`(?:hooks\.slack\.com/services/\w+/\w+|/api/webhooks/\d+)/(?P<value>[\w-]+)`)),
	// What the YAML parser quotes of a value that it cannot read, such as a password that begins with "*".
	ifRandom(patternOf("anchor !!str", "(?:unknown anchor '|!!str `)(?P<value>[^'`]+)")),
	// The hash of a password, as in a file of htpasswd.
	patternOf("$2 $apr1$ $6$ $argon2", `(?P<value>\$(?:2[aby]|apr1|6|argon2id?)\$[\w./$=,+]{20,})`),
	patternOf("identified", `(?i)\bidentified (?:with \w+ )?by +`+commandArgument),
	patternOf("curl", `\bcurl\b(?:[^\n;&|]|\\\n)*?[ \t](?:-u|--user)[ =]?["']?(?P<user>[^\s:"']*):(?P<value>[^\s"']+)`),
	optionOf("mysql mariadb", `-p`),
	optionOf("redis-cli valkey-cli", `-a,? +`),
	optionOf("sshpass mongosh mongodump mongorestore cqlsh login", `-p,? +`),
	optionOf("sqlcmd mosquitto_", `-P,? +`),
	optionOf("ldap", `-w,? +`),
}

// mayHoldSecret reports whether a text has any hint of a secret. It is a quick test that saves searching most texts.
func mayHoldSecret(text string) bool {
	lower := strings.ToLower(text)
	hasHint := func(p contextPattern) bool { return containsAny(lower, p.hints) }
	return containsAny(lower, nameHints) || slices.ContainsFunc(contextPatterns, hasHint)
}

// templateActions returns the actions of a Go template in a text. The text may be anything, such as a log, so it leaves out
// an action that does not end at its first "}}": stray braces or quotes must not hide the secrets after them.
func templateActions(text string) []*gotemplate.Action {
	_, actions := gotemplate.Split(text)
	return slices.DeleteFunc(actions, func(action *gotemplate.Action) bool {
		_, rest, isClosed := strings.Cut(action.Text, "}}")
		return !isClosed || rest != ""
	})
}

// blankActions overwrites the inside of each template action, where "$password := include" assigns no password.
func blankActions(text string) string {
	if !gotemplate.HasAction(text) {
		return text
	}
	blanked := []byte(text)
	for _, action := range templateActions(text) {
		copy(blanked[action.Start+len("{{"):], strings.Repeat("_", len(action.Text)-len("{{}}")))
	}
	return string(blanked)
}

// findCandidates returns the ranges of a text that seem to hold a secret. They may overlap. It skips the names whose class
// is below leastClass.
func findCandidates(text string, from source, leastClass nameClass) []candidate {
	var candidates []candidate
	text = blankActions(text)
	lower := strings.ToLower(text)
	for _, p := range contextPatterns {
		if containsAny(lower, p.hints) {
			candidates = append(candidates, p.find(text)...)
		}
	}
	if containsAny(lower, nameHints) {
		candidates = append(candidates, findAssignments(text, from, leastClass)...)
	}
	return candidates
}

// portAndPath matches what follows the host of a URL, which can look like a password when a "@" comes later.
var portAndPath = regexp.MustCompile(`^\d+[/?#,]`)

func (p contextPattern) find(text string) []candidate {
	var candidates []candidate
	valueGroup := 2 * p.expression.SubexpIndex("value")
	userGroup := 2 * p.expression.SubexpIndex("user")
	for _, match := range p.expression.FindAllStringSubmatchIndex(text, -1) {
		found := candidate{start: match[valueGroup], end: match[valueGroup+1], level: password, isLogin: userGroup > 0}
		if isOneOf(text, found.start, `"'`) {
			found.start++
			found.end--
		}
		if found.isLogin {
			found.user = text[match[userGroup]:match[userGroup+1]]
		}
		value := text[found.start:found.end]
		// An image with a tag and a digest has the form of a login, and so has the start of a JDBC URL.
		isLookalike := strings.HasPrefix(text[found.end:], "@sha256:") || found.user == "jdbc"
		if isLookalike || cannotBeSecret(value) || isComputed(value) || portAndPath.MatchString(value) {
			continue
		}
		if !p.needsRandom || looksRandom(value) {
			candidates = append(candidates, found)
		}
	}
	return candidates
}

// argument is an item of a list of arguments that holds a secret.
type argument struct {
	index int
	// value is the item, or the part of it that is secret.
	value string
	level level
}

// secretArguments returns the secrets in a command line that is given as a list. It finds those that no single item reveals,
// as in ["--password", "x"].
func secretArguments(items []any, from source) []argument {
	var found []argument
	words := make([]string, len(items))
	for i, item := range items {
		words[i], _ = scalarText(item)
	}
	for i, word := range words {
		if !strings.HasPrefix(word, "-") {
			continue
		}
		name, value, hasValue := strings.Cut(word, "=")
		index := i
		if !hasValue && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") && takesValue(name) {
			index = i + 1
			value = words[index]
		}
		if l := namedField(name, from).levelOf(value); l > notSecret && !strings.ContainsAny(name, " \n") {
			found = append(found, argument{index: index, value: value, level: l})
		}
	}
	return append(found, secretOptions(words)...)
}

// secretOptions returns the values of the options that take a password in some programs only, such as "-a" of redis-cli.
func secretOptions(words []string) []argument {
	if !slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") }) {
		return nil
	}
	var found []argument
	line := strings.Join(words, " ")
	lower := strings.ToLower(line)
	for _, pattern := range contextPatterns {
		if !containsAny(lower, pattern.hints) {
			continue
		}
		for _, p := range pattern.find(line) {
			found = append(found, argument{index: wordAt(words, p.start), value: line[p.start:p.end], level: p.level})
		}
	}
	return found
}

// wordAt returns the index of the word that is at an offset once the words are joined by spaces.
func wordAt(words []string, offset int) int {
	index := 0
	for offset > len(words[index]) {
		offset -= len(words[index]) + 1
		index++
	}
	return index
}
