package assert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// annotation returns the line that an annotation was rendered from. Among the
// branches of a template that is the one with the rendered value.
func (t template) annotation(key string) int {
	if t.lines == nil {
		return -1
	}
	rendered, set := metadata(t.manifest.Body).Annotations[key]
	lines := t.children(t.path("metadata", "annotations"), key)
	for _, line := range lines {
		if set && (len(lines) == 1 || unquote(t.value(line)) == rendered) {
			return line
		}
	}
	return -1
}

// annotate sets one annotation, whether or not the object has it.
func (t template) annotate(key, value string) edit {
	if t.lines == nil {
		return t.place(-1)
	}
	if _, set := metadata(t.manifest.Body).Annotations[key]; set {
		return t.setValue(t.annotation(key), value)
	}
	if hook := t.annotation(hookAnnotation); hook >= 0 {
		return t.below(hook, key+": "+value)
	}
	return t.addAnnotations(key + ": " + value)
}

func (t template) addAnnotations(lines ...string) edit {
	key := t.path("metadata", "annotations")
	if t.lines == nil {
		return t.place(-1)
	}
	if key >= 0 && !t.conditional(key) || len(metadata(t.manifest.Body).Annotations) > 0 {
		return t.nest(key, lines...)
	}
	block := []string{"annotations:"}
	for _, line := range lines {
		block = append(block, "  "+line)
	}
	return t.nest(t.path("metadata"), block...)
}

// addPolicy adds a delete policy to a hook's.
func (t template) addPolicy(policy string) edit {
	return t.annotate(deleteAnnotation, strings.Join(appendNew(deletePolicies(t.manifest.Hook), policy), ","))
}

// makeHook turns an ordinary object into a hook that comes before another.
func (t template) makeHook(before *record.Hook) edit {
	return t.addAnnotations(
		hookAnnotation+": "+strings.Join(before.Events, ","),
		fmt.Sprintf(`%s: "%d"`, weightAnnotation, before.Weight-1),
		deleteAnnotation+": before-hook-creation,hook-succeeded",
	)
}

// unhook removes an object's hook annotations.
func (t template) unhook() edit {
	key, hook := t.path("metadata", "annotations"), t.annotation(hookAnnotation)
	if hook < 0 {
		return t.place(-1)
	}
	ours := func(line int) bool { return line < t.to && strings.HasPrefix(t.key(line), hookAnnotation) }
	first, last := hook, hook
	for ours(first - 1) {
		first--
	}
	for ours(last + 1) {
		last++
	}
	others := slices.ContainsFunc(t.block(key), func(line int) bool { return line < first || line > last })
	if first == key+1 && !others && (last+1 == t.to || !strings.HasPrefix(t.text(last+1), "{{") || t.closes(key, last+1)) {
		first = key
	}
	return t.replace(first, last)
}

// closes reports whether one line is the first of a branch that another ends.
func (t template) closes(first, end int) bool {
	return t.conditional(first) && strings.Trim(t.text(end), "{}- ") == "end"
}

// namespaceValue is what to write for the release's namespace.
func (v *view) namespaceValue() string {
	if v.Environment.Installer == "manifests" {
		return v.Release.Namespace
	}
	return "{{ .Release.Namespace }}"
}

// templated writes a rendered value the way that a template would.
func (v *view) templated(value string) string {
	if v.Environment.Installer == "manifests" || v.Release.Name == "" {
		return value
	}
	return strings.Replace(value, v.Release.Name, "{{ .Release.Name }}", 1)
}
