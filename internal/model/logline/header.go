package logline

import (
	"strings"
	"unicode"
)

// longestHeader bounds the search for a level, in bytes.
const longestHeader = 240

// header is what has been read of the start of a line. Loggers write times,
// numbers, names in brackets and labels that end in a colon, in any order, around
// the level. Ordinary words mean that the message has begun.
type header struct {
	// nested is a line of YAML, a frame, or a quotation of source code, more often than not.
	nested          bool
	dated, numbered bool
	// process is whether the last thing read was a process ID, as in syslog's "cleanup[7]".
	process bool
	words   int
	last    string
}

// headerLevel returns the level at the start of a line, or else the line without its time and brackets.
func headerLevel(line string) (level, string) {
	if stated := shortLevel(line); stated != unstated {
		return stated, ""
	}
	h := header{nested: indented(line) || begins(line, "- ", "* ")}
	message := ""
	for rest := line; h.words <= 2 && len(line)-len(rest) < longestHeader; {
		if rest = strings.TrimLeftFunc(rest, ornament); rest == "" {
			break
		}
		var stated level
		if inside, after, ok := bracketed(rest); ok {
			stated, rest = h.bracket(inside), after
		} else {
			word := firstWord(rest)
			if h.time(word) {
				rest = rest[len(word):]
				// The number of a line in a file counts nothing.
				h.numbered = h.numbered && !strings.HasPrefix(rest, ":")
				continue
			}
			if message == "" {
				message = rest
			}
			if strings.ContainsAny(word, `="'#`) {
				break
			}
			rest = rest[len(word):]
			stated = h.word(word, rest)
		}
		if stated != unstated {
			return severeIf(stated >= grave && !empty(rest)), ""
		}
	}
	if h.nested && !h.dated {
		message = ""
	}
	return unstated, message
}

// shortLevel reads the headers that abbreviate a level: klog's, Ruby's, Tornado's, apt's and .NET's.
func shortLevel(line string) level {
	if begins(line, "fail: ", "crit: ") && strings.HasSuffix(line, "]") { // .NET, with the number of an event
		return severe
	}
	bare := strings.TrimPrefix(line, "[")
	if len(bare) < 8 || strings.IndexByte("DIWEF", bare[0]) < 0 {
		return unstated
	}
	rest := bare[1:]
	klog := strings.Trim(rest[:4], "0123456789") == "" && rest[4] == ' ' && digit(rest[5])
	tornado := bare != line && rest[0] == ' ' && digit(rest[1])
	if klog || tornado || strings.HasPrefix(rest, ", [") || strings.HasPrefix(line, "E: ") && !digit(line[3]) || strings.HasPrefix(line, "W: ") {
		return severeIf(bare[0] == 'E' || bare[0] == 'F')
	}
	return unstated
}

// ornament is what separates or decorates the parts of a header.
func ornament(r rune) bool {
	switch r {
	case ' ', '\t', '|', '-', ',', ':', '*', '!', '>', '=':
		return true
	}
	return r > unicode.MaxASCII && !unicode.IsLetter(r)
}

func bracketed(text string) (inside, after string, ok bool) {
	kind := strings.IndexByte("[(<{", text[0])
	if kind < 0 {
		return "", "", false
	}
	end := strings.IndexByte(text[:min(len(text), longestHeader)], "])>}"[kind])
	if end < 0 {
		return "", "", false
	}
	return strings.TrimSpace(text[1:end]), text[end+1:], true
}

// firstWord is never empty. A colon ends it, except in a time.
func firstWord(text string) string {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case ' ', '\t', '|', '[', '(', '!', ',':
			return text[:i]
		case ':':
			if !digit(text[0]) || i+1 == len(text) || !digit(text[i+1]) {
				return text[:i]
			}
		}
	}
	return text
}

// clock reports whether a text holds a time of day or a date.
func clock(text string) bool {
	for i := 1; i+2 < len(text); i++ {
		if digit(text[i-1]) && digit(text[i+1]) && digit(text[i+2]) && (text[i] == ':' || i == 4 && digit(text[0]) && (text[i] == '-' || text[i] == '/')) {
			return true
		}
	}
	return false
}

const calendar = " Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun "

// time takes a word that is a number or a part of a timestamp.
func (h *header) time(word string) bool {
	switch {
	case digit(word[0]), word[0] == '+':
		h.numbered = true
		// Seconds since 1970 have ten digits.
		h.dated = h.dated || clock(word) || len(word) >= 10 && strings.Trim(word, "0123456789.e+") == ""
		return true
	case !capital(word[0]) || len(word) > 4:
		return false
	}
	zone := h.dated && shouted(word) && (word == "AM" || word == "PM" || word == "UTC" || len(word) > 2 && word[len(word)-1] == 'T' && named(word) == unstated)
	return zone || len(word) == 3 && strings.Contains(calendar, " "+word+" ")
}

// bracket reads "[error]", "[core:error]" or "[12:00:01 ERR]".
func (h *header) bracket(inside string) level {
	h.numbered, h.process = false, inside != "" && strings.Trim(inside, "0123456789") == ""
	if h.words > 0 && !h.dated && !clock(inside) {
		return unstated
	}
	if clock(inside) {
		h.dated = true
		for word := range strings.FieldsFuncSeq(inside, func(r rune) bool { return strings.ContainsRune(" :/|", r) }) {
			if stated := named(word); stated != unstated && shouted(word) {
				return stated
			}
		}
		return unstated
	}
	if !h.nested && strings.Contains(inside, "Error: ") && exception(inside) { // Node prints one without a stack so.
		return severe
	}
	if h.words > 1 || strings.Contains(inside, " ") {
		return unstated
	}
	if name, _, found := strings.Cut(inside, "/"); found && shouted(name) { // [ERROR/MainProcess]
		return named(name)
	}
	return named(inside[strings.LastIndexByte(inside, ':')+1:])
}

// word returns the level that a word states, given where it stands and what follows it.
func (h *header) word(word, after string) level {
	label := strings.HasPrefix(after, ":")
	if name := word[strings.LastIndexByte(word, '.')+1:]; label && shouted(name) { // production.ERROR:
		word = name
	}
	if stated := named(word); stated != unstated && h.admits(stated, word, after) {
		return stated
	}
	h.process = false
	// The name of a logger may stand between dashes or bars, and a program's before its process ID.
	field := h.dated && (separated(after) || strings.HasPrefix(after, "[") || identifier(word))
	if !label && !field {
		h.words++
		h.last = word
	}
	return unstated
}

func (h *header) admits(stated level, word, after string) bool {
	first := h.words == 0 && (h.dated || !h.numbered)
	label := strings.HasPrefix(after, ":") && !strings.HasPrefix(after, "::")
	if begins(after, " count:", " count ", " rate:", " threshold") {
		return false
	}
	if shouted(word) {
		return first || h.words == 1 && h.afterName(label, after)
	}
	if stated == grave || h.nested && !h.dated && !capital(word[0]) {
		return false
	}
	return first && (label || begins(after, "! ", " - ") || h.dated && (separated(after) || strings.HasPrefix(after, " ["))) ||
		label && h.dated && h.process
}

// afterName reports whether the one word before a level is the name of a thread or
// a program, rather than the start of a sentence or a cell of a table.
func (h *header) afterName(label bool, after string) bool {
	if strings.HasPrefix(after, "!") { // npm ERR!
		return true
	}
	if h.dated {
		return label || !capital(h.last[0]) && h.last != "no" && !ends(h.last, "ing", "ed")
	}
	return !h.nested && (begins(after, " - ", " | ") || strings.Contains(h.last, ".") && identifier(h.last) && len(after) > 1 && !separated(after))
}

// identifier reports whether a word is one that no sentence has, such as shop.cleanup, node-1 or MainThread.
func identifier(word string) bool {
	inner := strings.TrimRight(word[1:], ".")
	return strings.ContainsAny(inner, "._0123456789") || !shouted(word) && strings.ToLower(inner) != inner
}

func separated(after string) bool { return begins(after, "\t", "|", " |", " - ", "  ") }
