package variants

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/search"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Outline returns what the chart could render, with the hooks that wait for other values.
func (s *Set) Outline() record.Outline {
	outline := record.Outline{Release: s.bundle.ReleaseName(), Files: map[string]string{}}
	for _, v := range s.found.Variants {
		// The other variants bring no hooks of their own, and may rename those that there are.
		if v.Purpose == search.SwitchOn {
			s.addRenderedHooks(&outline, v)
		}
	}
	for _, branch := range s.found.HookBranches {
		if !branch.Rendered {
			s.addUnrenderedHooks(&outline, branch)
		}
	}
	for _, template := range s.found.Templates {
		outline.Templates = append(outline.Templates, template.File)
		if template.Hook && !template.ByDefault && !lists(&outline, record.Source{File: template.File}) {
			s.addUnrenderedHooks(&outline, template)
		}
	}
	return outline
}

// lists reports whether an outline has a waiting hook at a line or, if the line is 0, anywhere in its file.
func lists(outline *record.Outline, at record.Source) bool {
	return slices.ContainsFunc(outline.Waiting, func(hook record.WaitingHook) bool {
		return hook.Source.File == at.File && (at.Line == 0 || hook.Source.Line == at.Line)
	})
}

// addRenderedHooks adds the hooks that a variant renders, and that are neither the scenario's own nor listed already.
func (s *Set) addRenderedHooks(outline *record.Outline, v search.Variant) {
	for _, doc := range v.Objects.Docs {
		ref := kube.RefOf(doc.Unstructured)
		isFromSameLine := func(source record.Source, other record.Ref) bool {
			return source == doc.Source && other.Kind == ref.Kind && (source.Line > 0 || other.Name == ref.Name)
		}
		isOwn := func(own manifest.Doc) bool {
			return own.Hook != nil && isFromSameLine(own.Source, kube.RefOf(own.Unstructured))
		}
		isListed := func(hook record.WaitingHook) bool { return isFromSameLine(hook.Source, hook.Ref) }
		isKnown := s.base != nil && slices.ContainsFunc(s.base.Docs, isOwn) || slices.ContainsFunc(outline.Waiting, isListed)
		if doc.Hook == nil || isKnown {
			continue
		}
		hook := record.WaitingHook{Manifest: s.manifests([]manifest.Doc{doc}, v.Objects, outline.Files)[0]}
		hook.Settings = recordSettings(v, v.SettingsFor(ref))
		if len(hook.Settings) == 0 && v.Upgrade {
			hook.Condition = "an upgrade"
		}
		outline.Waiting = append(outline.Waiting, hook)
	}
}

var kindLine = regexp.MustCompile(`^kind: *"?([A-Z]\w*)`)

// addUnrenderedHooks adds what the text of a template, or of a branch of it, tells of the hooks that no variant renders.
func (s *Set) addUnrenderedHooks(outline *record.Outline, template search.Template) {
	hook := record.WaitingHook{Condition: template.WaitsFor, Obstacle: template.Reason}
	hook.Source.File = template.File
	hook.Hook = &record.Hook{Events: template.Events}
	outline.Files[template.File] = template.Text
	hasKinds := false
	for i, line := range strings.Split(template.Text, "\n") {
		match := kindLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		hasKinds = true
		found := hook
		found.Kind = match[1]
		found.Source.Line = i + 1
		if found.Kind == kube.Job.Kind {
			found.Group = kube.Job.Group
		}
		if found.Source.Line >= template.Line && !lists(outline, found.Source) && !s.rendersAnywhere(found.Source) {
			outline.Waiting = append(outline.Waiting, found)
		}
	}
	if !hasKinds && !lists(outline, hook.Source) { // a named template gives the object
		outline.Waiting = append(outline.Waiting, hook)
	}
}

// rendersAnywhere reports whether any render has an object from a line.
func (s *Set) rendersAnywhere(at record.Source) bool {
	has := func(set *manifest.Set) bool {
		return set != nil && slices.ContainsFunc(set.Docs, func(doc manifest.Doc) bool { return doc.Source == at })
	}
	return has(s.base) || slices.ContainsFunc(s.found.Variants, func(v search.Variant) bool { return has(v.Objects) })
}

// UnrenderedGaps returns a gap if there are templates, besides hooks, whose values keep the chart from rendering.
func (s *Set) UnrenderedGaps() []record.Gap {
	var files []string
	var first search.Template
	for _, template := range s.found.Templates {
		if template.Hook || !template.Fails {
			continue
		}
		if files = append(files, template.File); len(files) == 1 {
			first = template
		}
	}
	if len(files) == 0 {
		return nil
	}
	message := fmt.Sprintf("No variant renders %s. For %s, %s.", prose.ShortList(files), first.File, prose.Clause(first.Reason))
	return []record.Gap{{Kind: record.GapVariant, Message: message}}
}
