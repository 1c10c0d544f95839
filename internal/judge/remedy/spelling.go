package remedy

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The functions in this file write a rendered name as the chart's templates would, for use in advice and in edits.

const (
	releaseNameAction      = "{{ .Release.Name }}"
	releaseNamespaceAction = "{{ .Release.Namespace }}"
	// topTemplates is the folder of the top chart's templates.
	topTemplates = "templates/"
	// instanceLabel is the label that Kubernetes recommends for a release's name.
	instanceLabel = "app.kubernetes.io/instance"
)

// ReleaseNamespace returns what to write for the release's namespace: a template action, or in plain manifests its name.
func ReleaseNamespace(rel *index.Release) string {
	if !rel.Environment.Traits.RendersTemplates {
		return rel.Namespace
	}
	return releaseNamespaceAction
}

// InstanceLabel returns the term of a label selector that selects a release's objects by the recommended label.
func InstanceLabel(rel *index.Release) string {
	if !rel.Environment.Traits.RendersTemplates {
		return instanceLabel + "=" + rel.Name
	}
	return instanceLabel + "=" + releaseNameAction
}

// TemplatedName returns a rendered name as a template of the top chart would write it.
func TemplatedName(rel *index.Release, name string) string {
	return templatedIn(rel, topTemplates, name)
}

// templatedIn turns a rendered name back into template text, such as "{{ .Release.Name }}-db", that is
// valid in the given folder of templates.
func templatedIn(rel *index.Release, folder, name string) string {
	if !rel.Environment.Traits.RendersTemplates || rel.Name == "" || !strings.Contains(name, rel.Name) {
		return name
	}
	// In a name such as "8d61f1dc.shop.dev" it is part of a domain, which a program has built in.
	if strings.Contains(name, "."+rel.Name+".") && !isRendered(rel, name) {
		return name
	}
	// The longest recorded word within the name tells whether the release's name in it really came from the release.
	var longest record.Word
	for _, word := range rel.Words {
		if len(word.Text) > len(longest.Text) && strings.Contains(name, word.Text) {
			longest = word
		}
	}
	switch {
	case longest.Template != "":
		return strings.Replace(name, longest.Text, longest.Template, 1)
	case longest.Text == "":
		return strings.Replace(name, rel.Name, releaseNameAction, 1)
	}
	// A named template produced the word, so copy the expression from an object that is named in the same way.
	part := rel.Name
	expression := releaseNameAction
	for _, m := range rel.Manifests.All {
		if len(m.Name) < len(part) || !strings.Contains(name, m.Name) || !strings.HasPrefix(m.Source.File, folder) {
			continue
		}
		if written := open(rel, m).NameExpression(); gotemplate.HasAction(written) {
			part = m.Name
			expression = written
		}
	}
	return strings.Replace(name, part, expression, 1)
}

// isRendered reports whether a text stands in one of the release's objects.
func isRendered(rel *index.Release, text string) bool {
	return slices.ContainsFunc(rel.Manifests.All, func(m *record.Manifest) bool { return bytes.Contains(m.Body, []byte(text)) })
}

// TemplatedObjectName returns an object's name as a template of the top chart would write it.
func TemplatedObjectName(rel *index.Release, o *index.Object) string {
	return objectNameIn(rel, topTemplates, o)
}

// objectNameIn returns an object's name as a template in a folder would write it.
// Where it can, it takes the expression from the template that the object came from.
func objectNameIn(rel *index.Release, folder string, o *index.Object) string {
	expression := ""
	if origin := o.OriginManifest(); origin != nil && strings.HasPrefix(origin.Source.File, folder) {
		if o.Manifest != nil {
			expression = open(rel, origin).NameExpression()
		} else {
			expression = open(rel, origin).SpellingInPod(o.Name)
		}
	}
	return cmp.Or(expression, templatedIn(rel, folder, o.Name))
}

// TemplatedLabel returns "key=value" for a label selector, as a template would write it.
func TemplatedLabel(rel *index.Release, key, value string) string {
	for _, word := range rel.Words {
		if word.Text == key+"="+value && word.Template != "" {
			return word.Template
		}
	}
	return key + "=" + TemplatedName(rel, value)
}

// ReleaseLabel returns the key of the label that best tells one release's objects from another's, or "" if none does.
func ReleaseLabel(rel *index.Release, labels map[string]string) string {
	for _, key := range append([]string{instanceLabel, "release"}, slices.Sorted(maps.Keys(labels))...) {
		// A StatefulSet's "pod-name" label has the release's name in it, and yet selects only one pod.
		if !strings.Contains(labels[key], rel.Name) || strings.Contains(key, "pod-name") {
			continue
		}
		if !rel.Environment.Traits.RendersTemplates || gotemplate.HasAction(TemplatedLabel(rel, key, labels[key])) {
			return key
		}
	}
	return ""
}

// UsesLookup reports whether any recorded template of a release calls the lookup function.
func UsesLookup(rel *index.Release) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(rel.Files)), gotemplate.CallsLookup)
}

// TemplateUsesLookup reports whether the file that a manifest came from calls the lookup function. The manifest may be nil.
func TemplateUsesLookup(rel *index.Release, m *record.Manifest) bool {
	return m != nil && gotemplate.CallsLookup(rel.Files[m.Source.File])
}
