package logline

import "strings"

// level is the log level that is written in a line, reduced to whether it means an error.
type level int

const (
	unstated level = iota
	harmless
	// ambiguous is the level of a word such as "critical", which is also a common key in settings. It counts as severe only
	// in a position where it can be nothing but a log level, such as a "level" field.
	ambiguous
	severe
)

var levelsByWord = func() map[string]level {
	all := map[string]level{}
	for wordsLevel, words := range map[level]string{
		harmless: "trace trc debug debu dbg dbug verbose fine finer finest info inf information informational " +
			"notice note log hint detail statement warn warning wrn",
		ambiguous: "crit critical severe alert emerg emergency fail failed failure",
		severe:    "error err erro eror fatal fata ftl panic pani pnc dpanic",
	} {
		for word := range strings.FieldsSeq(words) {
			all[word] = wordsLevel
		}
	}
	return all
}()

// levelNamed returns the level that a word names, in upper or lower case. It runs for many words, so it allocates nothing.
func levelNamed(word string) level {
	var lower [len("informational")]byte
	if len(word) > len(lower) {
		return unstated
	}
	for i := range len(word) {
		lower[i] = word[i] | lowerCaseBit
	}
	return levelsByWord[string(lower[:len(word)])]
}

func severeIf(isSevere bool) level {
	if isSevere {
		return severe
	}
	return harmless
}
