package shellscript

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	betweenSlashes = regexp.MustCompile(`(?:^|[\s~;(!s])/((?:[^/\\]|\\.)+)/`)
	jqTest         = regexp.MustCompile(`\b(?:startswith|endswith|contains|test|match)\("((?:[^"\\]|\\.)+)"`)
	comparison     = regexp.MustCompile(`((?:\.[A-Za-z_](?:[\w/-]|\\\.)*|\.?\[(?:\d+|"[^"]+"|'[^']+')\]|\."[^"]+")+)\s*==\s*\\?["']([^"'\\]+)`)
	pathStep       = regexp.MustCompile(`"[^"]+"|'[^']+'|(?:[\w/-]|\\\.)+`)
)

// filters returns the patterns that a command keeps lines or items by.
func filters(words []string) (patterns []string) {
	var inside *regexp.Regexp
	switch path.Base(words[0]) {
	case "grep", "egrep", "fgrep":
		for _, word := range words[1:] {
			if word == "--invert-match" || !strings.HasPrefix(word, "--") && strings.HasPrefix(word, "-") && len(word) < 5 && strings.Contains(word, "v") {
				return nil
			} else if !strings.HasPrefix(word, "-") || len(word) > 4 && word[1] != '-' {
				patterns = append(patterns, word)
			}
		}
		return patterns
	case "[", "test":
		if i := slices.IndexFunc(words, func(word string) bool { return word == "=" || word == "==" }); i > 0 && i+1 < len(words) {
			return []string{regexp.QuoteMeta(words[i+1])}
		}
		return nil
	case "awk", "sed":
		inside = betweenSlashes
	case "jq", "yq":
		inside = jqTest
	default:
		return nil
	}
	for _, m := range inside.FindAllStringSubmatch(withArguments(words), -1) {
		patterns = append(patterns, strings.ReplaceAll(m[1], `\\`, `\`))
	}
	return patterns
}

// withArguments joins a command's words, with the values of jq's --arg in the place of their names.
func withArguments(words []string) string {
	text := strings.Join(words, " ")
	for i, word := range words {
		if word == "--arg" && i+2 < len(words) {
			text = strings.ReplaceAll(text, "$"+words[i+1], strconv.Quote(words[i+2]))
		}
	}
	return text
}

func fromGlob(glob string) string {
	return strings.NewReplacer("*", ".*", "?", ".", ".", `\.`, "[!", "[^").Replace(glob)
}

// Condition is a field that a JSONPath or jq filter wants to have a value.
type Condition struct {
	// Path has a number for an item of a list.
	Path  []string
	Value string
}

// Conditions returns those in all of the script's commands.
func (s *Script) Conditions() (all []Condition) {
	for _, command := range s.Commands {
		for _, m := range comparison.FindAllStringSubmatch(withArguments(command), -1) {
			steps := pathStep.FindAllString(m[1], -1)
			for i, step := range steps {
				steps[i] = strings.Trim(strings.ReplaceAll(step, `\.`, "."), `"'`)
			}
			all = append(all, Condition{steps, m[2]})
		}
	}
	return all
}
