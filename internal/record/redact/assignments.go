package redact

import (
	"regexp"
	"strings"
)

var (
	// separator matches what stands between a name and its value in YAML, JSON, INI, XML, a query, a shell or code.
	separator = regexp.MustCompile(`^\\*["']?\]?(?:[ \t]*(?:=>|:=|:-|[=:])[ \t]*|>|[ \t]+)`)
	// valueKey matches what stands between a name and a value that has a key of its own, as in "name: X, value: Y".
	valueKey = regexp.MustCompile(`^\\*["']?(?:</name>|[,:])?\s*\\*["'<]?value\\*["']?[ \t]*[:=>][ \t]*`)
	// nextItem matches what stands between a flag and its value in a list of YAML or JSON.
	nextItem = regexp.MustCompile(`^\\*["']?(?:,\s*|[ \t\r]*\n[ \t]*- +)`)
	// lineStart matches what may come before a name that begins its line.
	lineStart = regexp.MustCompile(`^[ \t]*(?:- +|export +)?["']?$`)

	quotedValue = regexp.MustCompile(`^(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|\\+"(.*?)\\+")`)
	// nextSetting matches where a further setting follows a comma, as it does in "--set a=1,b=2".
	nextSetting = regexp.MustCompile(`,(?:[\w.\[\]-]+[=:]|$)`)
	// moreThanAValue matches the rest of a line that goes on with a command, a comment or another setting.
	moreThanAValue = regexp.MustCompile(`; |&&|\|\|| \| | #|[;,\\{]$|[ ;&,][\w.-]+=| --?\w`)
	// expression matches a value that a program computes, such as os.getenv("X") or $dir/file.
	expression = regexp.MustCompile(`\$[{(]|\{\{|\{%|^\\?\$([A-Z_][A-Z0-9_]*|[a-z_]+)\b|^[a-zA-Z_.]+[(\[]($|["'$]|.*[)\]]$)|` +
		`^(self|this|os|process|env|args|config|var)\.[a-zA-Z_.]+$`)
)

// isComputed reports whether a value in a script or a template is an expression, and not a literal.
func isComputed(value string) bool { return expression.MatchString(value) }

// takesValue reports whether a flag is followed by a value. One such as "--no-password" is a switch.
func takesValue(flag string) bool {
	words := wordsOf(flag)
	return len(words) > 0 && !switchVerbs[words[0]]
}

var switchVerbs = setOf("no ask use skip allow enable disable prompt show generate print with without create delete reset rotate")

// findAssignments finds the values in a text that are assigned to names such as "password". It skips the names whose class
// is below leastClass.
func findAssignments(text string, from source, leastClass nameClass) []candidate {
	var candidates []candidate
	isInName := func(i int) bool { return isAlphanumeric(text, i) || isOneOf(text, i, "_.-") }
	for start := 0; start < len(text); start++ {
		end := start
		for isInName(end) {
			end++
		}
		name := text[start:end]
		if isOneOf(text, end, "=:>\"'\\]<, \t\r\n") && containsAny(strings.ToLower(name), nameHints) {
			if f := namedField(name, from); f.class >= leastClass {
				candidates = append(candidates, assignedValues(f, text, start)...)
			}
		}
		start = end
	}
	return candidates
}

// assignment is a name in a text that is followed by a value.
type assignment struct {
	field
	// separator is the text between the name and the value, without spaces. It is empty if the value is just the next word
	// or list item.
	separator string
	// beginsLine is set if the name is the first word on its line.
	beginsLine bool
	// hasValueKey is set if the value has a key of its own, as in "name: X, value: Y".
	hasValueKey bool
}

// assignedValues finds the value that is assigned to the name at text[start]. It returns two candidates if it is not clear
// whether the value ends after its first word or at the end of the line.
func assignedValues(f field, text string, start int) []candidate {
	const lookAround = 200 // bounds the work for each name in a very long line
	a := assignment{field: f}
	end := start + len(f.name)
	following := text[end:min(len(text), end+lookAround)]
	between := a.readSeparator(following)
	if between == "" {
		return nil
	}
	before := text[max(0, start-lookAround):start]
	a.beginsLine = lineStart.MatchString(before[strings.LastIndexByte(before, '\n')+1:])

	valueStart := end + len(between)
	rest, _, _ := strings.Cut(text[valueStart:min(len(text), valueStart+longestSetting)], "\n")
	candidates := a.valuesIn(strings.TrimRight(rest, " \t\r"))
	for i := range candidates {
		candidates[i].start += valueStart
		candidates[i].end += valueStart
	}
	return candidates
}

// readSeparator returns what stands between the name and its value, or "" if no value follows.
func (a *assignment) readSeparator(following string) string {
	if between := valueKey.FindString(following); between != "" {
		a.separator = strings.TrimSpace(between)
		a.hasValueKey = true
		return between
	}
	if between := nextItem.FindString(following); between != "" && a.isFlag() {
		return between
	}
	between := separator.FindString(following)
	a.separator = strings.TrimSpace(between)
	return between
}

func (a *assignment) isFlag() bool { return strings.HasPrefix(a.name, "-") }

// valuesIn returns the candidates for the value in rest, which is the part of the line after the separator.
func (a *assignment) valuesIn(rest string) []candidate {
	if match := quotedValue.FindStringSubmatchIndex(rest); match != nil {
		start := max(match[2], match[4], match[6])
		end := max(match[3], match[5], match[7])
		return a.candidateAt(rest, start, end, a.clearlyAssignsQuotedValue())
	}
	isStructure := isOneOf(rest, 0, "|>{[<*&(`=\"'\\") || a.separator == "" && isOneOf(rest, 0, "-#")
	if rest == "" || isStructure || strings.HasPrefix(rest, "//") {
		return nil
	}
	word := a.firstWord(rest)
	candidates := a.candidateAt(rest, 0, len(word), a.clearlyAssignsBareValue(word == rest))
	if word != rest && a.takesRestOfLine(rest) && len(candidates) > 0 {
		if !looksRandom(word) {
			candidates[0].level = notSecret // only the first word of a phrase
		}
		candidates = append(candidates, a.candidateAt(rest, 0, len(rest), true)...)
	}
	return candidates
}

// firstWord returns the unquoted value with which rest begins.
func (a *assignment) firstWord(rest string) string {
	word := rest
	if end := strings.IndexAny(word, " \t;&<\"'`"); end >= 0 {
		word = word[:end]
	}
	if next := nextSetting.FindStringIndex(word); next != nil {
		word = word[:next[0]]
	}
	if !strings.ContainsAny(word, "({[") {
		word = strings.TrimRight(word, `)}]:\`)
	}
	return word
}

// takesRestOfLine reports whether the line is one setting of a configuration file, whose value may hold any character.
func (a *assignment) takesRestOfLine(rest string) bool {
	isOwnLine := a.beginsLine && !a.hasValueKey || strings.Contains(a.separator, "\n")
	if !isOwnLine || a.separator == "" || strings.HasSuffix(a.separator, ">") || moreThanAValue.MatchString(rest) {
		return false
	}
	// In a shell, a command may follow a variable, and an argument may follow a flag.
	isShellWord := a.separator == "=" && (a.name == strings.ToUpper(a.name) || a.isFlag())
	return !isShellWord || !strings.ContainsAny(rest, " \t;\"'")
}

// clearlyAssignsQuotedValue reports whether the syntax leaves no doubt that a quoted value is assigned to the name.
func (a *assignment) clearlyAssignsQuotedValue() bool {
	if a.separator == "" && !a.isFlag() {
		return a.beginsLine && a.class == passwordName || a.name == "PASSWORD" || a.name == "password" // as in SQL
	}
	return a.separator != "" || takesValue(a.name)
}

// clearlyAssignsBareValue reports whether the syntax leaves no doubt that an unquoted value is assigned to the name. That is
// harder to tell, since a sentence can also have a colon or a space after "password".
func (a *assignment) clearlyAssignsBareValue(endsLine bool) bool {
	switch {
	case a.hasValueKey:
		return true
	case a.separator == "" && a.isFlag():
		return takesValue(a.name)
	case a.separator == "": // as in redis.conf; only in a Secret is it likely to be a .netrc
		return a.class == passwordName && endsLine && (a.beginsLine || a.source == fromSecret)
	case a.separator == ":":
		return a.beginsLine
	}
	return true
}

// candidateAt returns rest[start:end] as a candidate, or nothing if that value is no secret. isClearlyAssigned says that the
// syntax leaves no doubt that the value belongs to the name.
func (a *assignment) candidateAt(rest string, start, end int, isClearlyAssigned bool) []candidate {
	value := rest[start:end]
	if !isClearlyAssigned && a.separator == "" && !looksRandom(value) {
		return nil // it is the next word of a sentence
	}
	l := a.levelOf(value)
	if l == notSecret || isComputed(value) {
		return nil
	}
	if !isClearlyAssigned && (l != password || !looksRandom(value)) {
		l = notSecret
	}
	return []candidate{{start: start, end: end, level: l}}
}
