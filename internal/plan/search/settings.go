package search

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
)

// Setting is one value that a user could set.
type Setting struct {
	Path []string
	// Value is nil to remove a default. A list is always set whole, as Helm replaces lists.
	Value any
	// Invented is set for a text, a list or a map that the search has made up. A boolean, or a mode that the chart names, is not.
	Invented bool
	// Mark is a text within the value that no other value has. Only Explorer.Marked sets it.
	Mark string
}

// Key returns the path as --set takes it.
func (s Setting) Key() string {
	names := make([]string, len(s.Path))
	for i, name := range s.Path {
		names[i] = escapeName.Replace(name)
	}
	return strings.Join(names, ".")
}

// PathOf is the reverse of Setting.Key.
func PathOf(key string) (path []string) {
	for _, name := range nameInKey.FindAllString(key, -1) {
		path = append(path, escapedCharacter.ReplaceAllString(name, "$1"))
	}
	return path
}

// Settings are sorted by key.
type Settings []Setting

var (
	escapeName       = strings.NewReplacer(`\`, `\\`, ".", `\.`, ",", `\,`, "=", `\=`, "[", `\[`)
	escapeText       = strings.NewReplacer(`\`, `\\`, ",", `\,`, "{", `\{`)
	nameInKey        = regexp.MustCompile(`(?:\\.|[^.\\])+`)
	escapedCharacter = regexp.MustCompile(`\\(.)`)
	// looksTyped matches a text that --set would read as something else.
	looksTyped   = regexp.MustCompile(`^(?i:true|false|null|[-+]?\d+)$`)
	safeForShell = regexp.MustCompile(`^[\w./:=@+-]+$`)
)

// assignment is one KEY=VALUE of a flag.
type assignment struct{ flag, text string }

func appendAssignments(all []assignment, key string, value any) []assignment {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			all = appendAssignments(all, key+"."+escapeName.Replace(name), value[name])
		}
		return all
	case []any:
		for i, item := range value {
			all = appendAssignments(all, fmt.Sprintf("%s[%d]", key, i), item)
		}
		return all
	case nil:
		return append(all, assignment{"--set", key + "=null"})
	case float64:
		return append(all, assignment{"--set", key + "=" + strconv.FormatFloat(value, 'f', -1, 64)})
	case string:
		if looksTyped.MatchString(value) {
			return append(all, assignment{"--set-string", key + "=" + value})
		}
		return append(all, assignment{"--set", key + "=" + escapeText.Replace(value)})
	}
	return append(all, assignment{"--set", fmt.Sprint(key, "=", value)})
}

func (s Settings) assignments() (all []assignment) {
	for _, setting := range s {
		all = appendAssignments(all, setting.Key(), setting.Value)
	}
	return all
}

// Flags returns flags that Helm and lifecycle take, quoted for a shell, such as "--set a.b=true".
func (s Settings) Flags() (flags []string) {
	for _, a := range s.assignments() {
		if !safeForShell.MatchString(a.text) {
			a.text = "'" + strings.ReplaceAll(a.text, "'", `'\''`) + "'"
		}
		flags = append(flags, a.flag+" "+a.text)
	}
	return flags
}

// String returns the settings for a message, such as "a.b=true, tolerations[0].key=example".
func (s Settings) String() string {
	var texts []string
	for _, a := range s.assignments() {
		texts = append(texts, a.text)
	}
	return strings.Join(texts, ", ")
}

// Over returns a deep copy of some values with the settings.
func (s Settings) Over(values map[string]any) map[string]any {
	for _, setting := range s {
		values = withEntry(values, setting.Path, setting.Value)
	}
	return chart.CopyValues(values)
}

// withEntry returns a copy of a map with one value. It shares all that is off the path.
func withEntry(table map[string]any, path []string, value any) map[string]any {
	if len(path) > 1 {
		inner, _ := table[path[0]].(map[string]any)
		value = withEntry(inner, path[1:], value)
	}
	copied := make(map[string]any, len(table)+1)
	maps.Copy(copied, table)
	copied[path[0]] = value
	return copied
}

// Invented reports whether any of the values was made up.
func (s Settings) Invented() bool {
	return slices.ContainsFunc(s, func(setting Setting) bool { return setting.Invented })
}

// Merged returns the settings of several lists. Of two for one key, the first counts.
func Merged(lists ...Settings) Settings {
	all := slices.Concat(lists...)
	slices.SortStableFunc(all, func(a, b Setting) int { return slices.Compare(a.Path, b.Path) })
	return slices.CompactFunc(all, func(a, b Setting) bool { return slices.Equal(a.Path, b.Path) })
}
