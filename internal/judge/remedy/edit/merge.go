package edit

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

// addByMerging adds entries to a mapping that also takes keys from the values. Plain lines would give a duplicate key whenever
// the values set one of the same keys. So the entries go into a dict, and what the values have is merged over it:
//
//	annotations:
//	  {{- $mergedAnnotations := dict "helm.sh/hook" "post-delete" }}
//	  {{- with .Values.annotations }}
//	  {{- $mergedAnnotations = mergeOverwrite $mergedAnnotations . }}
//	  {{- end }}
//	  {{- toYaml $mergedAnnotations | nindent 4 }}
func (t Template) addByMerging(m mapping, entries []string) Change {
	variable := t.mergeVariable(m)
	pairs := dictArguments(t.fromRoot(m.head, entries))
	if pairs == "" {
		return t.PointAt(m.head)
	}
	for _, action := range t.parsed.ActionsIn(m.head, t.endOfMapping(m)-1) {
		isInThisMapping := strings.HasPrefix(t.parsed.Lines()[action.FirstLine], strings.Repeat(" ", m.column)+"{{")
		if isInThisMapping && strings.HasPrefix(action.Source(), variable+" := dict ") {
			return t.addToDict(action, outermostKeys(entries), pairs)
		}
	}
	draft := t
	if t.keyColumn(m.head) < m.column {
		draft = t.withValueOnNextLine(m.head, m.column)
	}
	splices := draft.mergeSplices(m, draft.keyConflictsIn(m, outermostKeys(entries)), variable, pairs)
	if splices == nil {
		return t.PointAt(m.head)
	}
	return t.changeTo(draft.spliced(splices...))
}

var plainWord = regexp.MustCompile(`^[a-zA-Z]+$`)

// mergeVariable names the variable in which a mapping's entries are merged.
func (t Template) mergeVariable(m mapping) string {
	key := t.Key(m.head)
	if t.keyColumn(m.head) == m.column || !plainWord.MatchString(key) {
		key = "fields"
	}
	return "$merged" + strings.ToUpper(key[:1]) + key[1:]
}

// addToDict extends the dict that an earlier merge wrote, unless that has one of the keys.
func (t Template) addToDict(declaration *gotemplate.Action, keys []string, pairs string) Change {
	source := declaration.Source()
	if slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(source, strconv.Quote(key)) }) {
		return t.PointAt(declaration.FirstLine)
	}
	extended := gotemplate.Format(source+" "+pairs, declaration.TrimsBefore(), declaration.TrimsAfter())
	return t.changeTo(t.spliced(replaceAction(declaration, extended)))
}

// mergeSplices returns the splices that addByMerging makes, or nil if one of the conflicting lines or actions cannot be merged.
func (t Template) mergeSplices(m mapping, found keyConflicts, variable, pairs string) []splice {
	lineWith := func(source string) string {
		return strings.Repeat(" ", m.column) + gotemplate.Format(source, true, false)
	}
	var splices []splice
	var lines []int
	for _, output := range found.outputs {
		data := output.Data("fromYaml")
		if data == "" || output.column != m.column || t.isYAML(output.FirstLine) {
			return nil
		}
		if data != "." && !strings.HasSuffix(data, "fromYaml)") {
			data = "(" + data + " | default dict)"
		}
		merge := fmt.Sprintf("%s = mergeOverwrite %s %s", variable, variable, data)
		splices = append(splices, replaceAction(output.Action, gotemplate.Format(merge, true, false)))
		lines = append(lines, output.FirstLine, output.LastLine)
	}
	// A line with a computed key stays, and takes that key out of the dict.
	for _, line := range found.computed {
		key := gotemplate.Expression(t.Key(line))
		if key == "" || line == m.head || t.parsed.TrimsNextLine(line-1) || t.parsed.BranchOf(line) != t.parsed.BranchAfter(line-1) {
			return nil
		}
		splices = append(splices, t.linesAbove(line, lineWith(fmt.Sprintf("$_ := unset %s (toString %s)", variable, key))))
		lines = append(lines, line, t.lastLineOfEntry(line))
	}
	if len(lines) == 0 {
		return nil
	}
	first, last, ok := t.widenToBranch(slices.Min(lines), slices.Max(lines), t.parsed.BranchAfter(m.head))
	if !ok || first <= m.head || last >= t.endOfMapping(m) {
		return nil
	}
	written := []string{lineWith(fmt.Sprintf("toYaml %s | nindent %d", variable, m.column))}
	if len(found.computed) > 0 { // the dict may be left empty
		written = []string{lineWith("if " + variable), written[0], lineWith("end")}
	}
	declaration := t.linesAbove(first, lineWith(variable+" := dict "+pairs))
	return slices.Concat([]splice{declaration}, splices, []splice{t.linesBelow(last, written...)})
}

// widenToBranch widens the lines from first to last until they cut through none of the if, with and range blocks inside a
// branch. It reports false if they do not lie within that branch.
func (t Template) widenToBranch(first, last int, branch *gotemplate.Branch) (widerFirst, widerLast int, ok bool) {
	for first > t.from && t.parsed.BranchAfter(first-1) != branch && branch.Contains(t.parsed.BranchAfter(first-1)) {
		first--
	}
	for last+1 < t.to && t.parsed.BranchAfter(last) != branch && branch.Contains(t.parsed.BranchAfter(last)) {
		last++
	}
	return first, last, first > 0 && t.parsed.BranchAfter(first-1) == branch && t.parsed.BranchAfter(last) == branch
}

// dictArguments translates entries from YAML into the arguments of dict. It returns "" if they hold an action that does
// more than write a scalar.
func dictArguments(entries []string) string {
	texts, actions := gotemplate.Split(strings.Join(entries, "\n"))
	// While the YAML is parsed, a word stands in for each action.
	text := texts[0]
	var wordsAndActions []string
	for i, action := range actions {
		word := fmt.Sprintf("__action%d__", i)
		text += word + texts[i+1]
		wordsAndActions = append(wordsAndActions, word, action.Text)
		if action.Kind != gotemplate.Output || action.TrimsBefore() {
			return ""
		}
	}
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) != 1 || document.Content[0].Kind != yaml.MappingNode {
		return ""
	}
	return argumentsOf(document.Content[0], strings.NewReplacer(wordsAndActions...))
}

// argumentsOf returns an expression for each child of a mapping or a list, or "" if one has none.
func argumentsOf(parent *yaml.Node, restoreActions *strings.Replacer) string {
	arguments := make([]string, len(parent.Content))
	for i, node := range parent.Content {
		arguments[i] = expressionOf(node, restoreActions)
	}
	if slices.Contains(arguments, "") {
		return ""
	}
	return strings.Join(arguments, " ")
}

func expressionOf(node *yaml.Node, restoreActions *strings.Replacer) string {
	switch node.ShortTag() {
	case "!!str":
		return gotemplate.Expression(restoreActions.Replace(node.Value))
	case "!!int", "!!bool":
		return strings.ToLower(node.Value) // a template knows "true", but not "True"
	case "!!map", "!!seq":
		function := "dict"
		if node.Kind == yaml.SequenceNode {
			function = "list"
		}
		if arguments := argumentsOf(node, restoreActions); arguments != "" {
			return "(" + function + " " + arguments + ")"
		}
	}
	return ""
}
