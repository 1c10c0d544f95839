package remedy

import (
	"strconv"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// SetAnnotation sets an annotation, whether or not the object has it.
func SetAnnotation(m *record.Manifest, key, value string) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change { return t.Annotate(key, value) })
}

// RemoveAnnotation removes an annotation.
func RemoveAnnotation(m *record.Manifest, key string) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change { return t.DropAnnotation(key) })
}

// RenameAnnotation gives an annotation another key.
func RenameAnnotation(m *record.Manifest, oldKey, newKey string) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change {
		return t.Rewrite(t.Annotation(oldKey), func(text string) string { return strings.Replace(text, oldKey, newKey, 1) })
	})
}

// Keep sets "helm.sh/resource-policy: keep" on an object, so that an uninstall does not delete it.
func Keep(m *record.Manifest) Intent { return SetAnnotation(m, kube.KeepAnnotation, "keep") }

// SetHookEvents sets the events at which a hook runs.
func SetHookEvents(m *record.Manifest, events []string) Intent {
	return SetAnnotation(m, kube.HookAnnotation, strings.Join(events, ","))
}

// SetHookWeight sets a hook's weight.
func SetHookWeight(m *record.Manifest, weight int) Intent {
	return SetAnnotation(m, kube.WeightAnnotation, strconv.Quote(strconv.Itoa(weight)))
}

// AddDeletePolicy adds a delete policy to those of a hook.
func AddDeletePolicy(hook *record.Manifest, policy string) Intent {
	return inTemplate(hook, func(t edit.Template) edit.Change { return t.AddPolicy(policy) })
}

// MakeHook turns an ordinary object into a hook that Helm creates before the hook served, which needs the object.
func MakeHook(m *record.Manifest, served *record.Hook) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change { return t.MakeHook(served) })
}

// MakeOrdinary turns a hook into an ordinary object.
func MakeOrdinary(hook *record.Manifest) Intent { return inTemplate(hook, edit.Template.Unhook) }
