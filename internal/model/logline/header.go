package logline

import (
	"slices"
	"strings"
	"unicode"
)

// These bound the search for a level at the start of a line.
const (
	maxHeaderBytes = 240
	maxHeaderWords = 2
)

// header is a scanner for the prefix that a logger writes before a line's message. It searches that prefix for the log
// level.
//
// Around the level, loggers write times, numbers, names in brackets and labels that end in a colon, in any order.
// Ordinary words mean that the header is over and the message has begun.
type header struct {
	// rest is what has not been read yet.
	rest string
	// message is the rest of the line, beginning with the first word that is neither a timestamp nor in brackets.
	message string
	// nested is set for an indented line or a list item. That is most often YAML, a stack frame or quoted source code.
	nested bool
	// dated is set once a date or a time of day has been read.
	dated bool
	// afterNumber is set after a number that may be a count, as in "3 ERROR lines".
	afterNumber bool
	// afterProcessID is set if a process ID was read last, as in syslog's "cleanup[7]".
	afterProcessID bool
	// words counts the ordinary words that have been read, and lastWord is the last of them.
	words    int
	lastWord string
}

// headerLevel returns the level at the start of a line.
// If there is none, it also returns the message: the line without its leading times and brackets.
func headerLevel(line string) (level, string) {
	if stated := abbreviatedLevel(line); stated != unstated {
		return stated, ""
	}
	h := header{rest: line, nested: isIndented(line) || hasPrefixFold(line, "- ", "* ")}
	for h.words <= maxHeaderWords && len(line)-len(h.rest) < maxHeaderBytes {
		stated, more := h.readPart()
		if stated != unstated {
			return severeIf(stated >= ambiguous && !isNonMessage(h.rest)), ""
		}
		if !more {
			break
		}
	}
	if h.nested && !h.dated {
		return unstated, ""
	}
	return unstated, h.message
}

// readPart consumes the next word or bracketed text. It returns the log level found there, if any, and whether the header
// may continue.
func (h *header) readPart() (stated level, more bool) {
	h.rest = strings.TrimLeftFunc(h.rest, isDecoration)
	if h.rest == "" {
		return unstated, false
	}
	if inside, after, ok := cutBracket(h.rest); ok {
		h.rest = after
		return h.readBracket(inside), true
	}
	word := firstWord(h.rest)
	after := h.rest[len(word):]
	if h.readTimeOrNumber(word) {
		h.rest = after
		// A number before a colon is a line number, and not a count.
		h.afterNumber = h.afterNumber && !strings.HasPrefix(after, ":")
		return unstated, true
	}
	if h.message == "" {
		h.message = h.rest
	}
	if strings.ContainsAny(word, `="'#`) {
		return unstated, false
	}
	h.rest = after
	return h.readWord(word), true
}

// abbreviatedLevel returns the level of a line whose logger abbreviates it, as in "E0105". It knows these formats: klog,
// Ruby, Tornado, apt and .NET.
func abbreviatedLevel(line string) level {
	if hasPrefixFold(line, "fail: ", "crit: ") && strings.HasSuffix(line, "]") { // .NET ends the line with an event ID.
		return severe
	}
	text, inBrackets := strings.CutPrefix(line, "[")
	if len(text) < 8 || strings.IndexByte("DIWEF", text[0]) < 0 {
		return unstated
	}
	letter, rest := text[0], text[1:]
	klog := strings.Trim(rest[:4], "0123456789") == "" && rest[4] == ' ' && isDigit(rest[5]) // E0105 10:00:00
	tornado := inBrackets && rest[0] == ' ' && isDigit(rest[1])                              // [E 260105 10:00:00
	ruby := strings.HasPrefix(rest, ", [")                                                   // E, [2026-01-05
	apt := strings.HasPrefix(line, "E: ") && !isDigit(line[3]) || strings.HasPrefix(line, "W: ")
	if klog || tornado || ruby || apt {
		return severeIf(letter == 'E' || letter == 'F')
	}
	return unstated
}

// isDecoration reports whether a character only separates or decorates the parts of a header.
func isDecoration(r rune) bool {
	switch r {
	case ' ', '\t', '|', '-', ',', ':', '*', '!', '>', '=':
		return true
	}
	return r > unicode.MaxASCII && !unicode.IsLetter(r)
}

// cutBracket splits a text that begins with a bracket of any sort into the bracket's contents and what follows it.
func cutBracket(text string) (inside, after string, ok bool) {
	const opening, closing = "[(<{", "])>}"
	bracket := strings.IndexByte(opening, text[0])
	if bracket < 0 {
		return "", "", false
	}
	end := strings.IndexByte(text[:min(len(text), maxHeaderBytes)], closing[bracket])
	if end < 0 {
		return "", "", false
	}
	return strings.TrimSpace(text[1:end]), text[end+1:], true
}

// firstWord returns the first word of a text, which is at least one byte. A colon ends a word, except within a time.
func firstWord(text string) string {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case ' ', '\t', '|', '[', '(', '!', ',':
			return text[:i]
		case ':':
			withinTime := isDigit(text[0]) && i+1 < len(text) && isDigit(text[i+1])
			if !withinTime {
				return text[:i]
			}
		}
	}
	return text
}

// hasTimeOrDate reports whether a text contains a time such as "9:30", or begins with a date such as "2026-01".
func hasTimeOrDate(text string) bool {
	for i := 1; i+2 < len(text); i++ {
		betweenDigits := isDigit(text[i-1]) && isDigit(text[i+1]) && isDigit(text[i+2])
		endsYear := i == 4 && isDigit(text[0]) && (text[i] == '-' || text[i] == '/')
		if betweenDigits && (text[i] == ':' || endsYear) {
			return true
		}
	}
	return false
}

var monthsAndDays = strings.Fields("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun")

// readTimeOrNumber takes note of a word if it is a number or a part of a timestamp, and reports whether it is.
func (h *header) readTimeOrNumber(word string) bool {
	if isDigit(word[0]) || word[0] == '+' {
		h.afterNumber = true
		h.dated = h.dated || hasTimeOrDate(word) || isUnixTime(word)
		return true
	}
	if !isUpper(word[0]) || len(word) > 4 {
		return false
	}
	return h.dated && isTimeSuffix(word) || slices.Contains(monthsAndDays, word)
}

// isUnixTime reports whether a word may be the seconds since 1970, which have ten digits.
func isUnixTime(word string) bool {
	return len(word) >= 10 && strings.Trim(word, "0123456789.e+") == ""
}

// isTimeSuffix reports whether a word may follow a time of day: AM, PM, or a time zone such as CET.
func isTimeSuffix(word string) bool {
	isZone := len(word) > 2 && word[len(word)-1] == 'T' && hasNoLowerCase(word) && levelNamed(word) == unstated
	return isZone || word == "AM" || word == "PM" || word == "UTC"
}

// readBracket returns the level in the contents of a bracket such as "[error]", "[core:error]" or "[12:00:01 ERR]".
func (h *header) readBracket(inside string) level {
	h.afterNumber = false
	h.afterProcessID = inside != "" && strings.Trim(inside, "0123456789") == ""
	if hasTimeOrDate(inside) {
		h.dated = true
		return upperCaseLevelIn(inside)
	}
	if h.words > 0 && !h.dated {
		return unstated
	}
	// Node.js prints an exception that has no stack trace in brackets.
	if !h.nested && strings.Contains(inside, "Error: ") && isException(inside) {
		return severe
	}
	if h.words > 1 || strings.Contains(inside, " ") {
		return unstated
	}
	if name, _, found := strings.Cut(inside, "/"); found && hasNoLowerCase(name) { // [ERROR/MainProcess]
		return levelNamed(name)
	}
	return levelNamed(inside[strings.LastIndexByte(inside, ':')+1:])
}

func upperCaseLevelIn(text string) level {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" :/|", r) }) {
		if stated := levelNamed(word); stated != unstated && hasNoLowerCase(word) {
			return stated
		}
	}
	return unstated
}

// readWord returns the log level that the word just before h.rest names, or unstated. An ordinary word is added to the count
// in h.words.
func (h *header) readWord(word string) level {
	isLabel := strings.HasPrefix(h.rest, ":")
	if name := word[strings.LastIndexByte(word, '.')+1:]; isLabel && hasNoLowerCase(name) { // production.ERROR:
		word = name
	}
	if stated := levelNamed(word); stated != unstated && h.isInLevelPosition(stated, word) {
		return stated
	}
	h.afterProcessID = false
	// The name of a logger may stand between dashes or bars, and that of a program before its process ID.
	isName := h.dated && (startsWithSeparator(h.rest) || strings.HasPrefix(h.rest, "[") || isIdentifier(word))
	if !isLabel && !isName {
		h.words++
		h.lastWord = word
	}
	return unstated
}

// isInLevelPosition reports whether a word such as "error" stands where a logger puts the level, and not in a sentence.
func (h *header) isInLevelPosition(stated level, word string) bool {
	if hasPrefixFold(h.rest, " count:", " count ", " rate:", " threshold") {
		return false
	}
	isFirst := h.words == 0 && (h.dated || !h.afterNumber)
	isLabel := strings.HasPrefix(h.rest, ":") && !strings.HasPrefix(h.rest, "::")
	if hasNoLowerCase(word) {
		return isFirst || h.words == 1 && h.lastWordIsName(isLabel)
	}
	isYAMLKey := h.nested && !h.dated && !isUpper(word[0])
	if stated == ambiguous || isYAMLKey {
		return false
	}
	isColumn := h.dated && (startsWithSeparator(h.rest) || strings.HasPrefix(h.rest, " ["))
	isSetApart := isLabel || isColumn || hasPrefixFold(h.rest, "! ", " - ")
	isSyslog := isLabel && h.dated && h.afterProcessID
	return isFirst && isSetApart || isSyslog
}

// lastWordIsName reports whether the one word before a level is the name of a thread or a program,
// and not the start of a sentence or a cell of a table. levelIsLabel says whether a colon follows the level.
func (h *header) lastWordIsName(levelIsLabel bool) bool {
	if strings.HasPrefix(h.rest, "!") { // npm ERR!
		return true
	}
	if h.dated {
		startsSentence := isUpper(h.lastWord[0]) || h.lastWord == "no" || hasSuffixFold(h.lastWord, "ing", "ed")
		return levelIsLabel || !startsSentence
	}
	isDottedName := strings.Contains(h.lastWord, ".") && isIdentifier(h.lastWord)
	messageFollows := len(h.rest) > 1 && !startsWithSeparator(h.rest)
	return !h.nested && (hasPrefixFold(h.rest, " - ", " | ") || isDottedName && messageFollows)
}

// isIdentifier reports whether a word looks like an identifier and not like English, such as shop.cleanup, node-1 or
// MainThread.
func isIdentifier(word string) bool {
	inner := strings.TrimRight(word[1:], ".")
	isCamelCase := !hasNoLowerCase(word) && strings.ToLower(inner) != inner
	return isCamelCase || strings.ContainsAny(inner, "._0123456789")
}

// startsWithSeparator reports whether a text begins with what loggers put between two columns.
func startsWithSeparator(text string) bool { return hasPrefixFold(text, "\t", "|", " |", " - ", "  ") }
