package edit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Annotation returns the line that an annotation was rendered from. Among the
// branches of a template that is the one with the rendered value.
func (t Template) Annotation(key string) int {
	if t.lines == nil {
		return -1
	}
	rendered, set := kube.Metadata(t.Manifest.Body).Annotations[key]
	lines := t.Children(t.Path("metadata", "annotations"), key)
	if t.fragment {
		lines = t.Keyed(key)
	}
	for _, line := range lines {
		if set && (len(lines) == 1 || Unquote(t.Value(line)) == rendered) {
			return line
		}
	}
	return -1
}

// holding returns the template, or the named one that it includes, in which an annotation is written.
func (t Template) holding(key string) Template {
	if t.lines == nil || t.Annotation(key) >= 0 {
		return t
	}
	from, to := t.span(t.Path("metadata"))
	for _, named := range t.included(from, to, includeDepth) {
		if named.Annotation(key) >= 0 {
			return named
		}
	}
	return t
}

// DropAnnotation removes an annotation, and the key above it if that has no other.
func (t Template) DropAnnotation(key string) Change {
	t = t.holding(key)
	line := t.Annotation(key)
	if line > 0 && t.Key(line-1) == "annotations" && !t.Conditional(line-1) {
		if _, end := t.span(line - 1); end == line+1 {
			return t.Replace(line-1, line)
		}
	}
	return t.Replace(line, line)
}

// Annotate sets one annotation, whether or not the object has it.
func (t Template) Annotate(key, value string) Change {
	if t.lines == nil {
		return t.Place(-1)
	}
	if _, set := kube.Metadata(t.Manifest.Body).Annotations[key]; set {
		if t = t.holding(key); t.Annotation(key) >= 0 {
			return t.SetValue(t.Annotation(key), value)
		}
		return t.setInFlow(key, value)
	}
	if hook := t.Annotation(kube.HookAnnotation); hook >= 0 {
		return t.Below(hook, quotedLike(t.Text(hook), key)+": "+quotedLike(t.Value(hook), value))
	}
	return t.addAnnotations(key + ": " + value)
}

// setInFlow changes a value within braces.
func (t Template) setInFlow(key, value string) Change {
	entry := regexp.MustCompile(`([{,]\s*["']?` + regexp.QuoteMeta(key) + `["']?\s*:\s*)("[^"]*"|'[^']*'|[\w-]+)`)
	return t.Rewrite(only(slices.DeleteFunc(t.FindAll(key), func(line int) bool { return !entry.MatchString(t.lines[line]) })), func(text string) string {
		m := entry.FindStringSubmatch(text)
		written := quotedLike(m[2], value)
		if strings.Contains(written, ",") && quotedLike(written, "") == "" {
			written = `"` + written + `"`
		}
		return strings.Replace(text, m[0], m[1]+written, 1)
	})
}

func (t Template) addAnnotations(lines ...string) Change {
	key := t.Path("metadata", "annotations")
	if t.lines == nil {
		return t.Place(-1)
	}
	written := kube.Metadata(t.Manifest.Body).Annotations
	delete(written, kube.TrackingAnnotation) // the installer's
	if key >= 0 && !t.Conditional(key) || len(written) > 0 {
		return t.Nest(key, lines...)
	}
	return t.Nest(t.Path("metadata"), append([]string{"annotations:"}, indented(t.step(), lines)...)...)
}

// AddPolicy adds a delete policy to a hook's.
func (t Template) AddPolicy(policy string) Change {
	return t.Annotate(kube.DeleteAnnotation, strings.Join(ordered.Add(kube.DeletePolicies(t.Manifest.Hook), policy), ","))
}

// MakeHook turns an ordinary object into a hook that comes before another.
func (t Template) MakeHook(before *record.Hook) Change {
	return t.addAnnotations(hookAnnotations(before)...)
}

// hookAnnotations are those of an object that serves a hook, which may be nil.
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

// Unhook removes an object's hook annotations.
func (t Template) Unhook() Change {
	key, hook := t.Path("metadata", "annotations"), t.Annotation(kube.HookAnnotation)
	if hook < 0 {
		return t.Place(-1)
	}
	ours := func(line int) bool { return line < t.to && strings.HasPrefix(t.Key(line), kube.HookAnnotation) }
	first, last := hook, hook
	for ours(first - 1) {
		first--
	}
	for ours(last + 1) {
		last++
	}
	others := slices.ContainsFunc(t.Block(key), func(line int) bool { return line < first || line > last })
	if first == key+1 && !others && (last+1 == t.to || !strings.HasPrefix(t.Text(last+1), "{{") || t.closes(key, last+1)) {
		first = key
	}
	return t.Replace(first, last)
}

// closes reports whether one line is the first of a branch that another ends.
func (t Template) closes(first, end int) bool {
	return t.Conditional(first) && strings.Trim(t.Text(end), "{}- ") == "end"
}
