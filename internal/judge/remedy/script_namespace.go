package remedy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// UseReleaseNamespaceInPod writes {{ .Release.Namespace }} wherever a workload's commands or environment hard-code the given
// namespace. The same word is left alone where it means something else, such as the ServiceAccount "default".
func UseReleaseNamespaceInPod(m *record.Manifest, namespace string) Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		t := open(rel, m)
		word := newNamespaceWord(namespace)
		var changes, unexplained []edit.Change
		for _, line := range t.FindAll(namespace) {
			if pattern := word.patternFor(t, line); pattern != nil {
				changes = append(changes, replaceNamespace(t, line, pattern))
			} else if word.mayBeArgument(t, line) {
				unexplained = append(unexplained, replaceNamespace(t, line, word.anywhere))
			}
		}
		// The pod did use the namespace, so a single other mention, as in "cleanup.sh shop-system", must be where it came from.
		if len(changes) == 0 && len(unexplained) == 1 {
			return unexplained
		}
		return changes
	}}
}

// namespaceWord has the patterns that find a namespace's name in a line. In each, the
// first group is the text before the name and the second is the text after it.
type namespaceWord struct {
	// labelled matches the name after something that says it is a namespace: a flag, an API path, a key or a variable.
	labelled *regexp.Regexp
	// first matches the name at the start of a list item, of a "value:" or of a continued line.
	first *regexp.Regexp
	// anywhere matches the name as any word.
	anywhere *regexp.Regexp
}

// namespaceVariable matches the name of a key or a variable that holds a namespace, such as NS or targetNamespace.
const namespaceVariable = `(?i:(?:\w*_)?ns|\w*namespace\w*)`

// endsWithNamespaceLabel matches a line after which the next value is a namespace: a flag, or an environment variable's name.
var endsWithNamespaceLabel = regexp.MustCompile(
	`(?:(?:^|[\s"'])(?:-n|--namespace)|name:\s*["']?` + namespaceVariable + `)["',\s\\]*$`)

func newNamespaceWord(namespace string) namespaceWord {
	const (
		flag       = `(?:^|[\s"'\[,])(?:-n|--(?:[a-z]+-)*namespace)(?:["']?[\s,=]+["']?)?`
		apiPath    = `namespaces/`
		assignment = `\b` + namespaceVariable + `["']?(?:=|:-|:\s*)["']?`
		loop       = `\bfor\s+` + namespaceVariable + `\s+in\s+["']?`
	)
	nameAndEnd := regexp.QuoteMeta(namespace) + `($|[\s"',;/)\]}])`
	return namespaceWord{
		labelled: regexp.MustCompile(`(` + flag + `|` + apiPath + `|` + assignment + `|` + loop + `)` + nameAndEnd),
		first:    regexp.MustCompile(`^((?:-\s+)?(?:value:\s*)?["']?)` + nameAndEnd),
		anywhere: regexp.MustCompile(`(^|[\s="',:\[])` + nameAndEnd),
	}
}

// patternFor returns the pattern for the words of a line that are known to be the namespace, or nil if none is.
func (w namespaceWord) patternFor(t edit.Template, line int) *regexp.Regexp {
	text := t.Text(line)
	switch {
	case w.labelled.MatchString(text):
		return w.labelled
	case line > 0 && endsWithNamespaceLabel.MatchString(t.Text(line-1)) && w.first.MatchString(text):
		return w.first
	}
	return nil
}

// mayBeArgument reports whether a line has the name once, in a place where it may be a namespace.
// kubectl takes a namespace only after a flag, so any other word of its command line names something else.
func (w namespaceWord) mayBeArgument(t edit.Template, line int) bool {
	text := t.Text(line)
	namesAnObject := slices.Contains([]string{"name", "serviceAccountName", "serviceAccount"}, t.Key(line))
	return len(w.anywhere.FindAllString(text, -1)) == 1 && !namesAnObject && !strings.Contains(text, "kubectl")
}

func replaceNamespace(t edit.Template, line int, pattern *regexp.Regexp) edit.Change {
	replace := func(literal string) string {
		return pattern.ReplaceAllString(literal, "${1}"+releaseNamespaceAction+"${2}")
	}
	return t.Rewrite(line, func(text string) string { return gotemplate.ReplaceText(text, replace) })
}
