package edit

import (
	"reflect"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// AddRules gives a role further rules, each about one resource. The function spell turns a
// rendered resource name into template text.
//
// It changes only the role's own lines. A list in values.yaml or in a named template stays as it is, since another role may use
// it too, and since a user may replace it. There is no edit if the role's own lines render other roles as well.
func (t Template) AddRules(wanted []rbacv1.PolicyRule, spell func(string) string) []Change {
	key := t.Path("rules")
	if key < 0 || t.rendersOtherObjects() {
		return []Change{t.PointAt(key)}
	}
	var changes []Change
	var added []rbacv1.PolicyRule
	for _, rule := range wanted {
		if verbs := t.verbsToExtend(key, rule); verbs >= 0 {
			changes = append(changes, t.extendVerbs(verbs, rule.Verbs))
		} else {
			added = append(added, rule)
		}
	}
	if len(added) == 0 {
		return changes
	}
	items := t.styleOfRules(key).write(added, spell)
	outer := t.parsed.BranchOf(t.kindLine).Shared(t.parsed.BranchOf(key))
	keys := keepIf(t.topLevelKeys("rules"), func(line int) bool { return line >= key && outer.Contains(t.parsed.BranchOf(line)) })
	return append(changes, t.addUnder(optionalKey{
		lines:   keys,
		outer:   outer,
		content: items,
		add:     func(t Template, line int) Change { return t.addItems(line, items) },
	}))
}

// addItems puts items first in the list under a key.
func (t Template) addItems(key int, items []string) Change {
	if t.Value(key) == "[]" {
		return t.Replace(key, key, append([]string{t.Key(key) + ":"}, items...)...)
	}
	column := t.childColumn(key, t.keyColumn(key))
	inside := keepIf(t.Block(key), func(line int) bool { return t.indent(line) == column })
	hasOtherContent := slices.ContainsFunc(inside, func(line int) bool { return !t.beginsItem(line) }) // such as "[]" in a branch
	if column == unknownColumn || hasOtherContent || !t.takesChildren(key) {
		return t.PointAt(key)
	}
	alwaysHasItems := slices.ContainsFunc(inside, func(line int) bool {
		return t.parsed.BranchOf(line) == t.parsed.BranchOf(key)
	})
	if alwaysHasItems {
		return t.insertBelow(key, column, items)
	}
	draft := t.withValueOnNextLine(key, column)
	guards, ok := draft.guardsAgainstEmptyLists(key, column)
	if !ok {
		return t.PointAt(key)
	}
	draft = draft.spliced(guards...)
	return t.changeThrough(draft, draft.insertBelow(key, column, items), key)
}

// guardsAgainstEmptyLists returns splices that put an if around each output under a key that may write an empty list.
// Such a list is written as "[]", which was valid as the key's only content, but is not beside other items.
func (t Template) guardsAgainstEmptyLists(key, column int) (guards []splice, ok bool) {
	for _, output := range t.outputsAt(key, t.endOfValue(key), column) {
		if !output.mayWriteData(maxIncludeDepth) || isGuarded(output.Action, t.parsed.BranchOf(key)) {
			continue
		}
		data := output.Data("fromYamlArray")
		if data == "" {
			return nil, false
		}
		newline := "\n" + strings.Repeat(" ", leadingSpaces(t.lines[output.FirstLine]))
		spaces, _ := output.Indentation()
		guarded := []string{
			gotemplate.Format("if "+data, true, false),
			output.WithNindent(spaces),
			gotemplate.Format("end", true, false),
		}
		guards = append(guards, replaceAction(output.Action, strings.Join(guarded, newline)))
	}
	return guards, true
}

// isGuarded reports whether an output stands, within an outer branch, under a condition that tests nothing but its data.
func isGuarded(output *gotemplate.Action, outer *gotemplate.Branch) bool {
	if output.Branch == outer || !outer.Contains(output.Branch) {
		return false
	}
	keyword, tested, _ := strings.Cut(output.Branch.Opener.Source(), " ")
	if keyword == "with" {
		tested = "."
	}
	return (keyword == "if" || keyword == "with") && slices.Contains(output.Inputs(), tested)
}

// verbsToExtend returns the "verbs:" line of a rule that can take the verbs of a wanted one, or -1. That rule must be
// about the same resource and names alone, since extending a wider one would grant too much.
func (t Template) verbsToExtend(key int, wanted rbacv1.PolicyRule) int {
	for _, rule := range kube.Decode[rbacv1.Role](t.Manifest.Body).Rules {
		sameResource := slices.Equal(rule.Resources, wanted.Resources) && slices.Equal(rule.APIGroups, wanted.APIGroups)
		bothOrNeitherNamed := (len(rule.ResourceNames) == 0) == (len(wanted.ResourceNames) == 0)
		if !sameResource || !bothOrNeitherNamed || len(ordered.Without(wanted.ResourceNames, rule.ResourceNames)) > 0 {
			continue
		}
		for _, item := range t.splitItems(t.Block(key)) {
			if verbs := t.verbsLine(item, rule); verbs >= 0 && !slices.ContainsFunc(item, t.hasAnchor) {
				return verbs
			}
		}
	}
	return -1
}

// splitItems groups the lines of a list by the item that they belong to.
func (t Template) splitItems(list []int) [][]int {
	var items [][]int
	for _, line := range list {
		if t.indent(line) == t.indent(list[0]) {
			items = append(items, nil)
		}
		items[len(items)-1] = append(items[len(items)-1], line)
	}
	return items
}

// hasAnchor reports whether a line defines a YAML anchor, through which an edit would reach other rules.
func (t Template) hasAnchor(line int) bool {
	return strings.Contains(" "+gotemplate.Mask(cutComment(t.content(line))), " &")
}

// verbsLine returns the line with the verbs of an item of "rules:", if a rule was rendered from that item, or else -1.
func (t Template) verbsLine(item []int, rule rbacv1.PolicyRule) int {
	if text, inBraces := strings.CutPrefix(t.Text(item[0]), "- {"); inBraces {
		var written rbacv1.PolicyRule
		if yaml.Unmarshal([]byte("{"+text), &written) == nil && reflect.DeepEqual(written, rule) {
			return item[0]
		}
	}
	lineOf := func(key string, rendered []string) int {
		return firstOf(keepIf(slices.Clone(item), func(line int) bool {
			if t.Key(line) != key {
				return false
			}
			written, _ := t.listItems(line)
			return slices.Equal(written, rendered) || key == "resourceNames" && slices.EqualFunc(written, rendered, gotemplate.MayRender)
		}))
	}
	hasNames := slices.ContainsFunc(item, func(line int) bool { return t.Key(line) == "resourceNames" })
	namesFit := hasNames && lineOf("resourceNames", rule.ResourceNames) >= 0 || !hasNames && len(rule.ResourceNames) == 0
	if !namesFit || lineOf("resources", rule.Resources) < 0 {
		return -1
	}
	return lineOf("verbs", rule.Verbs)
}

// extendVerbs adds verbs to the list that begins on a line, in the style that the list is written in.
func (t Template) extendVerbs(line int, verbs []string) Change {
	if t.Value(line) == "" {
		_, last := t.listItems(line)
		example := strings.TrimLeft(t.Text(last), "- ")
		var items []string
		for _, verb := range verbs {
			items = append(items, "- "+quotedLike(example, scalar(verb)))
		}
		return t.insertBelow(last, t.indent(last), items)
	}
	return t.Rewrite(line, func(text string) string {
		before, after, _ := strings.Cut(text, "verbs")
		list, rest, _ := strings.Cut(after, "]")
		example := strings.TrimLeft(list, ": [")
		extended := strings.TrimRight(list, " ")
		padding := list[len(extended):]
		for _, verb := range verbs {
			extended += ", " + quotedLike(example, scalar(verb))
		}
		return before + "verbs" + extended + padding + "]" + rest
	})
}
