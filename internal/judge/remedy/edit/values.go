package edit

import (
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

// valuesFile returns the values.yaml of the chart or subchart that a template is in.
func (t Template) valuesFile() Template {
	chartDir := t.file[:max(0, strings.LastIndex(t.file, "templates/"))]
	values := t.openFile(chartDir + "values.yaml")
	// Path takes the column of the outermost keys from kindLine.
	values.kindLine = firstOf(values.linesWhere(func(line int) bool { return values.isYAML(line) && values.keyColumn(line) == 0 }))
	return values
}

// SetDefaultValue changes the default of a value in values.yaml. It only points at the object if the file has no such default.
func (t Template) SetDefaultValue(path []string, value string) Change {
	if !t.found() {
		return t.PointAt(-1)
	}
	values := t.valuesFile()
	if values.kindLine < 0 {
		return t.PointAt(-1)
	}
	return values.SetValue(values.Path(path...), value)
}

// defaultOf finds the default of the last .Values path that the actions read. It returns the chart's values.yaml and the line
// of that default in it, or -1 for the line if there is none.
func (t Template) defaultOf(actions ...*gotemplate.Action) (values Template, line int) {
	values = t.valuesFile()
	var path []string
	for _, action := range actions {
		if paths := action.ValuePaths(); len(paths) > 0 {
			path = paths[len(paths)-1]
		}
	}
	if path == nil || values.kindLine < 0 {
		return values, -1
	}
	return values, values.Path(path...)
}

// SwitchOn changes defaults in values.yaml so that a key under a condition is rendered, and so that one of its children
// has a value. It returns nil if that takes more than setting one flag and that value.
func (t Template) SwitchOn(key int, child, value string) []Change {
	childLine := only(t.Children(key, child))
	if childLine < 0 || !t.Conditional(key) {
		return nil
	}
	values, flag := t.defaultOf(t.parsed.BranchOf(key).Opener)
	if flag < 0 || values.Value(flag) != "false" {
		return nil
	}
	changes := []Change{values.SetValue(flag, "true")}
	_, childDefault := t.defaultOf(t.parsed.ActionsOn(childLine)...)
	switch {
	case childDefault < 0 && t.Value(childLine) != value:
		return nil
	case childDefault >= 0 && values.Value(childDefault) != value:
		changes = append(changes, values.SetValue(childDefault, value))
	}
	return changes
}
