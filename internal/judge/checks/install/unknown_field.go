package install

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
	baseversion "k8s.io/component-base/version"

	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "unknown-field",
	Summary: "An object has a field that the API server drops as unknown.",
	Doc: `
Helm 3 installs such an object without the field, so a securityContext or a limit that is indented wrongly has no effect.
A server-side apply refuses the object. It is an error if the field is indented wrongly in a hook's Job or Pod, which is
gone before anyone could look at it. Otherwise it is a warning.

Not a fault: a field with an empty value.

To fix it, indent or spell the field as the finding says, or remove it.`,
	Run: func(rel *index.Release) []*finding.Draft {
		var drafts []*finding.Draft
		for _, m := range rel.Manifests.All {
			fields := slices.DeleteFunc(droppedFields(rel, m), func(field kube.UnknownField) bool { return isMadeUp(rel, field) })
			if len(fields) > 0 && !m.Superseded {
				drafts = append(drafts, unknownFieldDraft(rel, m, fields))
			}
		}
		return drafts
	},
})

// isMadeUp reports whether a field came with a value that was made up for a variant, and so is not the chart's. The fields of a
// filled value are real ones, so there it is the chart that has put one in the wrong place.
func isMadeUp(rel *index.Release, field kube.UnknownField) bool {
	settings := rel.Settings.OfKind(record.SettingMadeUp)
	if field.Home == "" {
		settings = rel.Settings.OfKind(record.SettingMadeUp, record.SettingFilled)
	}
	return slices.Contains(settings.Texts(), field.Name)
}

// droppedFields returns the fields of a manifest that the API server does not store.
func droppedFields(rel *index.Release, m *record.Manifest) []kube.UnknownField {
	if !kube.IsCustomGroup(m.Group) {
		fields := kube.UnknownFields(m.Body)
		if isNewerThanOurTypes(rel.Environment.Kubernetes) {
			return slices.DeleteFunc(fields, func(field kube.UnknownField) bool { return field.Home == "" })
		}
		return fields
	}
	o := rel.Objects.Latest(rel.Manifests.InstalledRef(m))
	if o == nil || o.Manifest != m || len(o.Changes) > 0 {
		return nil
	}
	return kube.PrunedFields(m.Body, o.InstalledState())
}

// isNewerThanOurTypes reports whether a version of Kubernetes may have fields that this program was built without.
func isNewerThanOurTypes(kubernetes string) bool {
	cluster, err := version.ParseMajorMinor(kubernetes)
	return err == nil && cluster.GreaterThan(version.MustParseMajorMinor(baseversion.DefaultKubeBinaryVersion))
}

func unknownFieldDraft(rel *index.Release, m *record.Manifest, fields []kube.UnknownField) *finding.Draft {
	draft := finding.ForManifest(rel, m)
	draft.Severity = finding.Warning
	var names []string
	for _, field := range fields {
		names = append(names, field.Name)
		draft.AddFact("%s has no field %s", m.Kind, field.Path())
	}
	misplaced := slices.IndexFunc(fields, func(field kube.UnknownField) bool { return field.Home != "" })
	field := fields[max(0, misplaced)]
	if misplaced < 0 {
		draft.Describe("unknown", "The API server drops %s as unknown.", prose.ShortList(names))
		if meant := suggest.Nearest(field.Name, field.Siblings); meant != "" {
			draft.Advise("Write %s for %s.", meant, field.Name)
		} else {
			draft.Advise("Move %s to where a %s has it, or remove it.", field.Name, m.Kind)
		}
	} else {
		draft.Describe("misplaced", "The API server drops %s as unknown: the indentation is wrong.", prose.ShortList(names))
		draft.Advise("Indent %s so that it lies in %s.", field.Name, field.Home)
		if m.Hook != nil && kube.IsJobOrPod(m.Ref) {
			draft.Severity = finding.Error
		}
	}
	draft.Propose(remedy.ShowMisplacedField(m, field))
	return draft
}
