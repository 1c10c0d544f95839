package shell

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// slashPattern matches the /PATTERN/ of an awk or sed program.
	slashPattern = regexp.MustCompile(`(?:^|[\s~;(!s])/((?:[^/\\]|\\.)+)/`)
	// jqStringTest matches a call such as startswith("data-") in a jq or yq program.
	jqStringTest = regexp.MustCompile(`\b(?:startswith|endswith|contains|test|match)\("((?:[^"\\]|\\.)+)"`)
	// fieldComparison matches a comparison such as .spec.rules[0].host == "shop", and captures the path and the value.
	fieldComparison = regexp.MustCompile(
		`((?:\.[A-Za-z_](?:[\w/-]|\\\.)*|\.?\[(?:\d+|"[^"]+"|'[^']+')\]|\."[^"]+")+)\s*==\s*\\?["']([^"'\\]+)`)
	// pathStep matches one key or index of such a path.
	pathStep = regexp.MustCompile(`"[^"]+"|'[^']+'|(?:[\w/-]|\\\.)+`)
)

// filterPatterns returns the regular expressions by which a command selects lines or items.
func filterPatterns(command []string) []string {
	switch path.Base(command[0]) {
	case "grep", "egrep", "fgrep":
		return grepPatterns(command[1:])
	case "[", "test":
		i := slices.IndexFunc(command, func(word string) bool { return word == "=" || word == "==" })
		if i > 0 && i+1 < len(command) {
			return []string{regexp.QuoteMeta(command[i+1])}
		}
	case "awk", "sed":
		return capturedPatterns(slashPattern, command)
	case "jq", "yq":
		return capturedPatterns(jqStringTest, command)
	}
	return nil
}

// grepPatterns returns the patterns among grep's arguments. It returns nil for "grep -v", whose patterns exclude lines.
func grepPatterns(args []string) []string {
	var patterns []string
	for _, arg := range args {
		longFlag := strings.HasPrefix(arg, "--")
		// A longer word with one dash, such as "-data-", is more likely a part of a name.
		shortFlags := !longFlag && strings.HasPrefix(arg, "-") && len(arg) <= 4
		if arg == "--invert-match" || shortFlags && strings.Contains(arg, "v") {
			return nil
		}
		if !longFlag && !shortFlags {
			patterns = append(patterns, arg)
		}
	}
	return patterns
}

func capturedPatterns(finder *regexp.Regexp, command []string) []string {
	var patterns []string
	for _, match := range finder.FindAllStringSubmatch(joinWithJQArguments(command), -1) {
		patterns = append(patterns, strings.ReplaceAll(match[1], `\\`, `\`))
	}
	return patterns
}

// joinWithJQArguments joins a command's words, and replaces each $NAME by the value of jq's "--arg NAME VALUE".
func joinWithJQArguments(command []string) string {
	text := strings.Join(command, " ")
	for i, word := range command {
		if word == "--arg" && i+2 < len(command) {
			text = strings.ReplaceAll(text, "$"+command[i+1], strconv.Quote(command[i+2]))
		}
	}
	return text
}

func globToRegexp(glob string) string {
	return strings.NewReplacer("*", ".*", "?", ".", ".", `\.`, "[!", "[^").Replace(glob)
}

// Condition is a JSONPath or jq filter that selects the objects in which a field has a value.
type Condition struct {
	// Path holds the keys that lead to the field. The index of a list item is a number in decimal.
	Path  []string
	Value string
}

// Conditions returns the conditions in all of the script's commands.
func (s *Script) Conditions() []Condition {
	var conditions []Condition
	for _, command := range s.Commands {
		for _, match := range fieldComparison.FindAllStringSubmatch(joinWithJQArguments(command), -1) {
			steps := pathStep.FindAllString(match[1], -1)
			for i, step := range steps {
				steps[i] = strings.Trim(strings.ReplaceAll(step, `\.`, "."), `"'`)
			}
			conditions = append(conditions, Condition{Path: steps, Value: match[2]})
		}
	}
	return conditions
}
