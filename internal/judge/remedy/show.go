package remedy

import (
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The intents in this file edit nothing. They point at the place where the chart's author should look.

// noLine stands for a line that was not found. A change at it points at the object as a whole.
const noLine = -1

// ShowObject points at an object's template.
func ShowObject(m *record.Manifest) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change { return t.PointAt(noLine) })
}

// ShowField points at a field, which is given as a path from the top of the object.
func ShowField(m *record.Manifest, path ...string) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change { return t.PointAt(t.Path(path...)) })
}

// ShowAnnotation points at an annotation.
func ShowAnnotation(m *record.Manifest, key string) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change { return t.PointAt(t.Annotation(key)) })
}

// ShowText points at the first line that holds a text. Of several texts, it takes the one that comes last in the template.
func ShowText(m *record.Manifest, texts ...string) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change {
		line := noLine
		for _, text := range texts {
			line = max(line, t.Find(text))
		}
		return t.PointAt(line)
	})
}

// ShowName points at the first line that names another object. It ignores the release's name at the start of that name, since
// the template may write that part with an action.
func ShowName(m *record.Manifest, name string) Intent {
	return Intent{func(rel *index.Release) []edit.Change {
		return ShowText(m, strings.TrimPrefix(name, rel.Name)).changes(rel)
	}}
}

// ShowContainer points at a container of a workload.
func ShowContainer(m *record.Manifest, name string) Intent { return ShowText(m, "name: "+name) }

// ShowMisplacedField points at a field or, if an action such as toYaml writes it, at the key that it belongs under.
func ShowMisplacedField(m *record.Manifest, field kube.UnknownField) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change {
		line := t.Find(field.Name + ":")
		if line == noLine && field.Home != "" {
			line = t.Find(field.Home[strings.LastIndex(field.Home, ".")+1:] + ":")
		}
		return t.PointAt(line)
	})
}

// ShowNearestField points at a field, or else at the nearest of its parents that the template has.
func ShowNearestField(m *record.Manifest, path ...string) Intent {
	return inTemplate(m, func(t edit.Template) edit.Change {
		for length := len(path); length > 0; length-- {
			if line := t.Path(path[:length]...); line != noLine {
				return t.PointAt(line)
			}
		}
		return t.PointAt(noLine)
	})
}
