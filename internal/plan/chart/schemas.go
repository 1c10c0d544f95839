package chart

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"
)

const (
	schemaKey = "openAPIV3Schema:"
	// openSchema accepts every custom resource.
	openSchema = " {type: object, x-kubernetes-preserve-unknown-fields: true}"
)

// WithoutSchemas returns a copy of the chart whose CRDs accept any custom resource, or the chart itself if that changes nothing.
// Schemas take most of the time of a large chart's install. A file stays as it is if it defines one of the kinds in keep.
// The copy may not render, since a template can go on inside a schema.
func (c *Chart) WithoutSchemas(keep []string) *Chart {
	// The API server looks a selectable field up in the schema.
	patterns := []string{"selectableFields:"}
	for _, kind := range keep {
		patterns = append(patterns, `kind: ["']?`+regexp.QuoteMeta(kind)+`\b`)
	}
	needsSchema := regexp.MustCompile(strings.Join(patterns, "|"))

	changed := &Chart{Origin: c.Origin, Dir: c.Dir, loaded: c.Helm(), wholeTexts: map[string]string{}}
	visitCharts(changed.loaded, func(one *helmchart.Chart) {
		for _, files := range []*[]*helmchart.File{&one.Templates, &one.Files} {
			*files = slices.Clone(*files)
			for i, file := range *files {
				if !bytes.Contains(file.Data, []byte(schemaKey)) || needsSchema.Match(file.Data) {
					continue
				}
				whole := textOf(file)
				short := cutSchemas(whole)
				changed.wholeTexts[short] = whole
				(*files)[i] = &helmchart.File{Name: file.Name, Data: []byte(short)}
			}
		}
	})
	if len(changed.wholeTexts) == 0 {
		return c
	}
	return changed
}

// cutSchemas replaces each schema in a file with openSchema. Its lines become empty, so that the others keep their numbers.
func cutSchemas(text string) string {
	lines := strings.Split(text, "\n")
	const outside = -1
	keyColumn := outside
	for i, line := range lines {
		content := strings.TrimLeft(line, " ")
		column := len(line) - len(content)
		switch {
		case keyColumn != outside && (column > keyColumn || content == ""):
			lines[i] = ""
		case strings.TrimSpace(content) == schemaKey:
			lines[i] += openSchema
			keyColumn = column
		default:
			keyColumn = outside
		}
	}
	return strings.Join(lines, "\n")
}

// writtenTexts is like templateTexts, but gives each template as its author wrote it, with the schemas that c lacks.
func (c *Chart) writtenTexts(resolved *helmchart.Chart) map[string]string {
	texts := templateTexts(resolved)
	for name, text := range texts {
		if whole, isCut := c.wholeTexts[text]; isCut {
			texts[name] = whole
		}
	}
	return texts
}
