package logline

import "strings"

// level is what a line says of itself.
type level int

const (
	unstated level = iota
	harmless
	// grave is a word such as "critical", which is also a common key in settings.
	// It counts as severe only where nothing but a level can stand.
	grave
	severe
)

var levels = func() map[string]level {
	all := map[string]level{}
	for l, words := range map[level]string{
		harmless: "trace trc debug debu dbg dbug verbose fine finer finest info inf information informational notice note log hint detail statement warn warning wrn",
		grave:    "crit critical severe alert emerg emergency fail failed failure",
		severe:   "error err erro eror fatal fata ftl panic pani pnc dpanic",
	} {
		for word := range strings.FieldsSeq(words) {
			all[word] = l
		}
	}
	return all
}()

// named returns the level that a word names, in any case.
func named(word string) level {
	var lower [len("informational")]byte
	if len(word) > len(lower) {
		return unstated
	}
	for i := range len(word) {
		lower[i] = word[i] | 0x20
	}
	return levels[string(lower[:len(word)])]
}

func severeIf(is bool) level {
	if is {
		return severe
	}
	return harmless
}
