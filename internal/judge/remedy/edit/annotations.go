package edit

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Annotation returns the line that an annotation was rendered from. If several branches of the template set the annotation, it
// returns the line that has the rendered value.
func (t Template) Annotation(key string) int {
	if !t.found() {
		return -1
	}
	rendered, isSet := kube.Metadata(t.Manifest.Body).Annotations[key]
	if !isSet {
		return -1
	}
	if t.isFragment {
		return t.lineWithValue(t.Keyed(key), rendered)
	}
	var lines []int
	for _, annotations := range t.Children(t.Path("metadata"), "annotations") {
		lines = append(lines, t.Children(annotations, key)...)
	}
	return t.lineWithValue(lines, rendered)
}

// templateWithAnnotation returns the named template in which an annotation is written, or else the object's own template.
func (t Template) templateWithAnnotation(key string) Template {
	metadata := t.Path("metadata")
	if metadata < 0 || t.Annotation(key) >= 0 {
		return t
	}
	for _, named := range t.included(metadata, t.endOfValue(metadata)) {
		if named.Annotation(key) >= 0 {
			return named
		}
	}
	return t
}

// Annotate sets one annotation, whether or not the object has it.
func (t Template) Annotate(key, value string) Change {
	if !t.found() {
		return t.PointAt(-1)
	}
	if _, isSet := kube.Metadata(t.Manifest.Body).Annotations[key]; isSet {
		return t.changeAnnotation(key, value)
	}
	// A hook's further annotations go below its first, in the same quotes and under the same condition.
	if hook := t.Annotation(kube.HookAnnotation); hook >= 0 {
		return t.Beside(hook, quotedLike(t.Text(hook), key)+": "+quotedLike(t.Value(hook), value))
	}
	return t.addAnnotations(key + ": " + value)
}

// changeAnnotation gives another value to an annotation that the object has.
func (t Template) changeAnnotation(key, value string) Change {
	holder := t.templateWithAnnotation(key)
	if line := holder.Annotation(key); line >= 0 {
		return holder.SetValue(line, value)
	}
	// It may be in a flow-style mapping, or in the dict that addByMerging writes.
	inDict := regexp.MustCompile(`(\bdict .*` + regexp.QuoteMeta(strconv.Quote(key)) + ` )("[^"]*")`)
	for _, entry := range []*regexp.Regexp{flowEntry(key), inDict} {
		line := only(keepIf(t.FindAll(key), func(line int) bool { return entry.MatchString(t.lines[line]) }))
		if line < 0 {
			continue
		}
		match := entry.FindStringSubmatch(t.lines[line])
		whole, beforeValue, old := match[0], match[1], match[2]
		if old == "" || gotemplate.HasAction(old) {
			return t.PointAt(line)
		}
		return t.Rewrite(line, func(text string) string {
			return strings.Replace(text, whole, beforeValue+quotedForFlow(quotedLike(old, value)), 1)
		})
	}
	return t.PointAt(-1)
}

// addAnnotations adds annotations that the object lacks, given as lines of "key: value".
func (t Template) addAnnotations(entries ...string) Change {
	metadata := t.Path("metadata")
	lines := t.Children(metadata, "annotations")
	if len(lines) == 0 {
		return t.Nest(metadata, append([]string{"annotations:"}, indented(t.indentStep(), entries)...)...)
	}
	return t.addUnder(optionalKey{
		lines:   lines,
		outer:   t.parsed.BranchOf(metadata),
		content: entries,
		add:     func(t Template, line int) Change { return t.Nest(line, entries...) },
	})
}

// DropAnnotation removes an annotation, and "annotations:" too if nothing else stands under it.
func (t Template) DropAnnotation(key string) Change {
	holder := t.templateWithAnnotation(key)
	line := holder.Annotation(key)
	if line < 0 {
		return t.PointAt(-1)
	}
	above := line - 1
	if holder.Key(above) == "annotations" && !holder.Conditional(above) && holder.endOfValue(above) == line+1 {
		return holder.Replace(above, line)
	}
	return holder.Replace(line, line)
}

// AddPolicy adds a delete policy to those of a hook.
func (t Template) AddPolicy(policy string) Change {
	return t.Annotate(kube.DeleteAnnotation, strings.Join(ordered.Add(kube.DeletePolicies(t.Manifest.Hook), policy), ","))
}

// MakeHook turns an ordinary object into a hook that Helm creates before the hook served, which needs the object.
func (t Template) MakeHook(served *record.Hook) Change {
	return t.addAnnotations(hookAnnotations(served)...)
}

// hookAnnotations returns the annotations that make Helm create an object just before the hook served, or nil if served is nil.
func hookAnnotations(served *record.Hook) []string {
	if served == nil {
		return nil
	}
	return []string{
		kube.HookAnnotation + ": " + strings.Join(served.Events, ","),
		fmt.Sprintf(`%s: "%d"`, kube.WeightAnnotation, served.Weight-1),
		kube.DeleteAnnotation + ": before-hook-creation,hook-succeeded",
	}
}

// Unhook removes an object's hook annotations, and "annotations:" too if nothing else stands under it.
func (t Template) Unhook() Change {
	hook := t.Annotation(kube.HookAnnotation)
	if hook < 0 {
		return t.PointAt(-1)
	}
	isHookAnnotation := func(line int) bool { return line < t.to && strings.HasPrefix(t.Key(line), kube.HookAnnotation) }
	first, last := hook, hook
	for isHookAnnotation(first - 1) {
		first--
	}
	for isHookAnnotation(last + 1) {
		last++
	}
	annotations := t.parentOf(hook)
	hasOthers := slices.ContainsFunc(t.Block(annotations), func(line int) bool { return line > last })
	if first == annotations+1 && !hasOthers && t.lastLineOfEntry(annotations) == last && t.Value(annotations) == "" {
		first = annotations
	}
	return t.Replace(first, last)
}
