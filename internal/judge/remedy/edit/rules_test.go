package edit

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func roleNamed(name, rules string) string {
	return "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata:\n  name: " + name + "\n" + rules + "\n"
}

const ruleHelpers = `
{{- define "fixed" -}}
- {apiGroups: [""], resources: [secrets], verbs: [get]}
{{- end }}
{{- define "render" }}{{ toYaml . }}{{ end }}
`

const ruleValues = `
rules: &rules
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
viewerRules: *rules
`

func TestARuleReachesOnlyItsRoleUnderAnyValues(t *testing.T) {
	for name, rules := range map[string]string{
		"values":             "rules:\n  {{- toYaml .Values.rules | nindent 2 }}",
		"on the key's line":  "rules: {{ toYaml .Values.rules | nindent 2 }}",
		"not trimmed":        "rules:\n{{ toYaml .Values.rules | indent 2 }}",
		"a helper's output":  "rules:\n  {{- include \"render\" .Values.rules | nindent 2 }}",
		"a named template":   "rules:\n  {{- include \"fixed\" . | nindent 2 }}",
		"with":               "{{- with .Values.rules }}\nrules:\n  {{- toYaml . | nindent 2 }}\n{{- end }}",
		"a key not rendered": "{{- if .Values.flag }}\nrules:\n  {{- toYaml .Values.rules | nindent 2 }}\n{{- end }}",
		"two branches": "{{- if .Values.flag }}\nrules: []\n" +
			"{{- else }}\nrules:\n  {{- toYaml .Values.rules | nindent 2 }}\n{{- end }}",
		"an anchor": "rules:\n- apiGroups: ['']\n  resources: [secrets]\n  verbs: &read\n  - get\n" +
			"- {apiGroups: [''], resources: [pods], verbs: *read}",
	} {
		t.Run(name, func(t *testing.T) {
			text := roleNamed("hook", rules) + roleNamed("viewer", strings.ReplaceAll(rules, ".Values.rules", ".Values.viewerRules"))
			original := testChart{objectFile: text, helpersFile: ruleHelpers, "values.yaml": ruleValues}
			edited := testChart{objectFile: text, helpersFile: ruleHelpers, "values.yaml": ruleValues}
			if !edited.edit(t, edited.open(t, 0).AddRules(rule("", "secrets", "delete"), nil)...) {
				t.Fatal("there is no edit")
			}
			for _, values := range []string{
				"", "rules: []", "rules: null", "flag: true", "rules: [{apiGroups: [''], resources: [pods], verbs: [list]}]",
			} {
				before, after := original.render(t, values), edited.render(t, values)
				want := [][]string{append(permissions(before[0]), "delete secrets"), permissions(before[1])}
				slices.Sort(want[0])
				if diff := cmp.Diff(want, [][]string{permissions(after[0]), permissions(after[1])}); diff != "" {
					t.Fatalf("with the values %q (-want +got):\n%s\n%s", values, diff, edited)
				}
			}
		})
	}
}

func TestLinesThatRenderOtherRolesGetNoRule(t *testing.T) {
	const rules = "rules:\n- {apiGroups: [''], resources: [secrets], verbs: [get]}"
	define := `{{- define "role" }}` + "\n" + roleNamed("{{ . }}", rules) + "{{- end }}"
	for name, text := range map[string]string{
		"the dot of a range":  "{{- range .Values.names }}\n" + roleNamed("{{ . }}", rules) + "{{- end }}",
		"a range's variable":  "{{- range $name := .Values.names }}\n" + roleNamed("{{ $name }}", rules) + "{{- end }}",
		"included twice":      `{{ include "role" "hook" }}{{ include "role" "viewer" }}`,
		"included in a range": `{{ range .Values.names }}{{ include "role" . }}{{ end }}`,
	} {
		edited := testChart{objectFile: text, helpersFile: define, "values.yaml": "names: [hook]"}
		changes := edited.open(t, 0).AddRules(rule("", "secrets", "delete"), nil)
		if edited.edit(t, changes...) || changes[0].Source.Line == 0 {
			t.Errorf("%s: got %+v", name, changes)
		}
	}
}
