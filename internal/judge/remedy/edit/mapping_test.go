package edit

import (
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const account = "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {{ .Release.Name }}\n"

const helpers = `
{{- define "render" }}{{ tpl (toYaml .value) .context }}{{ end }}
{{- define "entries" -}}
team: blue
{{- with .Values.notes }}
{{ toYaml . }}
{{- end }}
{{- end }}
{{- define "fixed" -}}
team: blue
{{- end }}
{{- define "block" -}}
{{- with .Values.notes -}}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- define "indented" }}
  {{- with .Values.notes }}
  annotations: {{ toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- define "namespace" }}{{ .Values.namespaceOverride | default "default" }}{{ end }}
{{- define "constant" }}default{{ end }}
`

func accountWith(metadata string) testChart {
	text := account + strings.TrimPrefix(metadata, "\n") + "\n"
	return testChart{objectFile: text, helpersFile: helpers, "values.yaml": "notes: {}\nmore: {}\nflag: false\n"}
}

// annotationStyles are ways in which charts take annotations from their values.
var annotationStyles = map[string]string{
	"none": "",
	"with": `
  {{- with .Values.notes }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}`,
	"if, not indented": `
{{- if .Values.notes }}
  annotations:
{{ toYaml .Values.notes | indent 4 }}
{{- end }}
  labels: {a: b}`,
	"no condition": `
  annotations:
    {{- .Values.notes | toYaml | nindent 4 }}`,
	"on the key's line": `
  annotations: {{- toYaml .Values.notes | nindent 4 }}`,
	"with on the key's line": `
  annotations: {{ with .Values.notes }}{{ toYaml . | nindent 4 }}{{ end }}`,
	"a variable and a helper": `
  {{- if or .Values.notes .Values.more }}
  {{- $annotations := merge (dict) (.Values.notes | default dict) .Values.more }}
  annotations: {{- include "render" (dict "value" $annotations "context" $) | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false`,
	"two sources": `
  {{- if or .Values.notes .Values.more }}
  annotations:
  {{- end }}
    {{- with .Values.notes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    {{- if .Values.more }}
    {{- tpl (toYaml .Values.more) . | nindent 4 }}
    {{- end }}`,
	"range": `
  {{- if .Values.notes }}
  annotations:
    {{- range $key, $value := .Values.notes }}
    {{ $key }}: {{ $value | quote }}
    {{- end }}
  {{- end }}`,
	"nested conditions": `
  {{- if not .Values.flag }}
  {{- with .Values.notes }}
  # from the user
  annotations:
    owner: me
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}`,
	"other keys under the condition": `
  {{- with .Values.notes }}
  labels: {a: b}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}`,
	"two branches": `
  {{- if .Values.flag }}
  annotations:
    flag: set
  {{- else if .Values.notes }}
  annotations:
    {{- toYaml .Values.notes | nindent 4 }}
  {{- end }}`,
	"trimmed to the right": `
  {{ if .Values.notes -}}
  annotations:
    {{- toYaml .Values.notes | nindent 4 }}
  {{ end -}}
  labels: {a: b}`,
	"entries from an include": `
  annotations:
    {{- include "entries" . | nindent 4 }}`,
	"fixed entries from an include": `
  annotations:
    {{- include "fixed" . | nindent 4 }}`,
	"the key from an include": `
  {{- include "block" . | nindent 2 }}`,
}

var userValues = []string{
	"",
	"notes: null",
	"notes: {a: b}",
	"flag: true",
	`{notes: {helm.sh/hook-weight: "7", helm.sh/resource-policy: ""}, more: {c: d}}`,
	"notes: {helm.sh/hook: pre-install, helm.sh/hook-weight: '1', helm.sh/hook-delete-policy: hook-failed}",
}

var cleanupHook = &record.Hook{Events: []string{"post-delete"}}

var servingAnnotations = map[string]string{
	kube.HookAnnotation:   "post-delete",
	kube.WeightAnnotation: "-1",
	kube.DeleteAnnotation: "before-hook-creation,hook-succeeded",
}

// wantAnnotationsAdded checks, under all of userValues, that the first object of an edited chart is that of the original
// with a name and some annotations more, and that the user's annotations win.
func wantAnnotationsAdded(t *testing.T, original, edited testChart, name string, added map[string]string) {
	t.Helper()
	for _, values := range userValues {
		want := original.render(t, values)[0]
		annotations := maps.Clone(added)
		maps.Copy(annotations, want.GetAnnotations())
		want.SetAnnotations(annotations)
		want.SetName(name)
		if diff := cmp.Diff(want.Object, edited.render(t, values)[0].Object); diff != "" {
			t.Fatalf("with the values %q (-want +got):\n%s\n%s", values, diff, edited[objectFile])
		}
	}
}

func TestAddedAnnotationsHoldUnderAnyValues(t *testing.T) {
	for name, style := range annotationStyles {
		t.Run(name, func(t *testing.T) {
			edited := accountWith(style)
			if !edited.edit(t, edited.open(t, 0).MakeHook(cleanupHook)) {
				t.Fatal("there is no edit")
			}
			wantAnnotationsAdded(t, accountWith(style), edited, "shop", servingAnnotations)
		})
	}
}

func TestACopyHoldsUnderAnyValues(t *testing.T) {
	for name, style := range annotationStyles {
		t.Run(name, func(t *testing.T) {
			original, edited := accountWith(style), accountWith(style)
			if !edited.edit(t, edited.open(t, 0).CopyAsHook("-copy", cleanupHook)) {
				t.Fatal("there is no edit")
			}
			wantAnnotationsAdded(t, original, edited, "shop-copy", servingAnnotations)
			for _, values := range userValues {
				if diff := cmp.Diff(original.render(t, values)[0].Object, edited.render(t, values)[1].Object); diff != "" {
					t.Errorf("with the values %q, the original changed:\n%s", values, diff)
				}
			}
		})
	}
}

func TestMergedAnnotationsTakeFurtherEdits(t *testing.T) {
	style := annotationStyles["with"]
	edited := accountWith(style)
	edited.edit(t, edited.open(t, 0).MakeHook(cleanupHook))
	edited.edit(t, edited.open(t, 0).Annotate(kube.KeepAnnotation, "keep"))
	edited.edit(t, edited.open(t, 0).Annotate(kube.HookAnnotation, "pre-install,post-delete"))
	want := maps.Clone(servingAnnotations)
	want[kube.KeepAnnotation] = "keep"
	want[kube.HookAnnotation] = "pre-install,post-delete"
	wantAnnotationsAdded(t, accountWith(style), edited, "shop", want)
}

func TestAnEditIsSafeWhereTheHelpersAreNotKnown(t *testing.T) {
	for _, name := range []string{"entries from an include", "the key from an include"} {
		edited := accountWith(annotationStyles[name])
		recorded := index.ManifestsOf(&record.Release{Files: map[string]string{objectFile: edited[objectFile]}})
		edited.edit(t, Open(edited.manifest(t, 0), recorded).MakeHook(cleanupHook))
		wantAnnotationsAdded(t, accountWith(annotationStyles[name]), edited, "shop", servingAnnotations)
	}
}

func TestAKeyBehindASwitchGetsAnElse(t *testing.T) {
	edited := accountWith("  {{- if .Values.flag }}\n  annotations:\n    helm.sh/resource-policy: other\n  {{- end }}")
	edited.edit(t, edited.open(t, 0).Annotate(kube.KeepAnnotation, "keep"))
	for values, want := range map[string]string{"flag: false": "keep", "flag: true": "other"} {
		if got := edited.render(t, values)[0].GetAnnotations()[kube.KeepAnnotation]; got != want {
			t.Errorf("with %s: got %q, want %q", values, got, want)
		}
	}
}

func TestThereIsNoEditWhereNoneIsSafe(t *testing.T) {
	for name, style := range map[string]string{
		"JSON":                    "  annotations: {{ toJson .Values.notes }}",
		"a template action":       `  {{- template "indented" . }}`,
		"an empty map in an else": "  annotations:\n    {{- if .Values.flag }}\n    a: b\n    {{- else }}\n    {}\n    {{- end }}",
		"a condition on the line": "  {{ if .Values.flag }}annotations: {a: b}{{ end }}",
		"two conditions": "  {{- if .Values.flag }}\n  annotations: {a: b}\n  {{- end }}\n" +
			"  {{- if .Values.notes }}\n  annotations: {c: d}\n  {{- end }}",
	} {
		if edited := accountWith(style); edited.edit(t, edited.open(t, 0).Annotate(kube.KeepAnnotation, "keep")) {
			t.Errorf("%s: got\n%s", name, edited[objectFile])
		}
	}
}

func TestANamespaceLeavesTheUsersOverride(t *testing.T) {
	const release = "{{ .Release.Namespace }}"
	add := func(t Template) Change { return t.AddAfter(t.Path("metadata"), "name", "namespace: "+release) }
	fill := func(t Template) Change { return t.SetDefault(t.Path("metadata", "namespace"), release) }
	for style, change := range map[string]func(Template) Change{
		"  {{- with .Values.namespaceOverride }}\n  namespace: {{ . }}\n  {{- end }}":                                     add,
		"  {{ if .Values.namespaceOverride -}}\n  namespace: {{ .Values.namespaceOverride }}\n  {{ end -}}\n  labels: {}": add,
		"  {{- with .Values.metadata }}\n  {{- toYaml . | nindent 2 }}\n  {{- end }}":                                     add,
		"  namespace: {{ .Values.namespaceOverride }}":                                                                    fill,
		"  namespace: {{ .Values.namespaceOverride | quote }} # why":                                                      fill,
	} {
		edited := accountWith(style)
		edited.edit(t, change(edited.open(t, 0)))
		for values, want := range map[string]string{"": "tenant", "{namespaceOverride: mine, metadata: {namespace: mine}}": "mine"} {
			if got := edited.render(t, values)[0].GetNamespace(); got != want {
				t.Errorf("with the values %q, got %q from\n%s", values, got, edited[objectFile])
			}
		}
	}
}

func TestSetValueDropsNothingThatTheValuesSet(t *testing.T) {
	for value, wantEdit := range map[string]bool{
		`default`:                                    true,
		`{{ .Release.Name }}`:                        true,
		`{{ include "constant" . }}`:                 true,
		`{{ include "namespace" . }}`:                false,
		`{{ .Values.other | default "default" }}`:    false,
		`{{ if .Values.flag }}a{{ else }}b{{ end }}`: false,
	} {
		template := accountWith("  namespace: "+value).open(t, 0)
		if _, ok := template.SetValue(template.Path("metadata", "namespace"), "{{ .Release.Namespace }}").Edit(); ok != wantEdit {
			t.Errorf("%s: got an edit: %v", value, ok)
		}
	}
}

func pod(name, spec string) string {
	return "---\napiVersion: v1\nkind: Pod\nmetadata:\n  name: " + name + "\nspec:\n" + strings.TrimPrefix(spec, "\n") + "\n"
}

func TestAContainersOwnSecurityContextWins(t *testing.T) {
	for _, style := range []string{
		"{{- with .Values.container.securityContext }}\n    securityContext: {{ toYaml . | nindent 6 }}\n    {{- end }}",
		"{{- with .Values.container }}\n    {{- toYaml . | nindent 4 }}\n    {{- end }}",
	} {
		edited := testChart{objectFile: pod("a", "  containers:\n  - image: a\n    "+style), "values.yaml": "container: {}"}
		template := edited.open(t, 0)
		edited.edit(t, template.Beside(template.Find("image:"), "securityContext:", "  runAsUser: 5", "  capabilities: {drop: [ALL]}"))
		for values, want := range map[string]int64{"": 5, "container: {securityContext: {runAsUser: 9}}": 9} {
			context := kube.PodTemplate(edited.render(t, values)[0].Unstructured).Spec.Containers[0].SecurityContext
			if context == nil || *context.RunAsUser != want {
				t.Errorf("with the values %q, got %v from\n%s", values, context, edited)
			}
		}
	}
}

func TestItemsAtTheColumnOfTheirKeyAreNoEntries(t *testing.T) {
	const spec = `
  tolerations:
  {{- toYaml .Values.tolerations | nindent 2 }}
  initContainers: {{- toYaml .Values.sidecars | nindent 2 }}
  containers:
  - name: a
  {{- toYaml .Values.sidecars | nindent 2 }}`
	edited := testChart{objectFile: pod("a", spec), "values.yaml": "{tolerations: [{key: a}], sidecars: [{name: b}]}"}
	template := edited.open(t, 0)
	edited.edit(t, template.Nest(template.PodSpec(), "serviceAccountName: hook"))
	got := kube.PodTemplate(edited.render(t, "")[0].Unstructured).Spec
	if got.ServiceAccountName != "hook" || len(got.Containers) != 2 || len(got.Tolerations) != 1 {
		t.Errorf("got\n%s", edited)
	}
}

func TestACopiedFieldFollowsTheValues(t *testing.T) {
	const containers = "  containers: [{name: a}]"
	for _, model := range []string{
		"  {{- with .Values.selector }}\n  nodeSelector:\n    {{- toYaml . | nindent 4 }}\n  {{- end }}\n",
		"{{- if .Values.selector }}\n  nodeSelector:\n{{ toYaml .Values.selector | indent 4 }}\n{{- end }}\n",
		"  nodeSelector:\n    {{- range $key, $value := .Values.selector }}\n    {{ $key }}: {{ $value }}\n    {{- end }}\n",
	} {
		hook := pod("hook", "    {{- with .Values.own }}\n    nodeSelector: {{ toJson . }}\n    {{- end }}\n  "+containers)
		text := pod("app", model+containers) + "{{- range list 1 }}\n" + strings.ReplaceAll(hook, ".Values", "$.Values") + "{{- end }}"
		edited := testChart{objectFile: text, "values.yaml": "selector: {disk: ssd}"}
		edited.edit(t, edited.open(t, 1).CopyField(edited.open(t, 0), "nodeSelector", `{"disk":"ssd"}`))
		for values, want := range map[string]string{"": "ssd", "selector: {disk: hdd}": "hdd", "own: {disk: tape}": "tape"} {
			if got := kube.PodTemplate(edited.render(t, values)[1].Unstructured).Spec.NodeSelector["disk"]; got != want {
				t.Errorf("with the values %q, got %q from\n%s", values, got, edited)
			}
		}
	}
}

// A recording may hold a file in which masking has cut an action, so every prefix of a file is tried.
func TestAFileThatDoesNotParseGivesNoEdit(t *testing.T) {
	for _, style := range annotationStyles {
		whole := accountWith(style)
		m := whole.manifest(t, 0)
		for length := range len(whole[objectFile]) {
			files := index.ManifestsOf(&record.Release{Files: map[string]string{objectFile: whole[objectFile][:length]}})
			template := Open(m, files)
			for _, change := range []Change{
				template.MakeHook(cleanupHook), template.CopyAsHook("-copy", cleanupHook), template.Rename("a-"), template.Prepend("a: b"),
				template.AddAfter(template.Path("metadata"), "name", "a: b"), template.AddRules(rule("", "pods", "get"), nil)[0],
			} {
				if _, ok := change.Edit(); ok && files.Template(objectFile).Err() != nil {
					t.Fatalf("got %q for\n%s", change.Lines(), whole[objectFile][:length])
				}
			}
		}
	}
}

func TestBracesInAPlainManifestAreText(t *testing.T) {
	text := "kind: ConfigMap\nmetadata:\n  name: a\ndata:\n  alert: '{{ $labels.pod }}'\n"
	m := &record.Manifest{Source: record.Source{File: "map.yaml", Line: 1}}
	template := Open(m, index.ManifestsOf(&record.Release{Files: map[string]string{"map.yaml": text}}))
	got := template.AddAfter(template.Path("metadata"), "name", "namespace: b").Lines()
	if diff := cmp.Diff([]string{"+ namespace: b"}, got); diff != "" {
		t.Error(diff)
	}
}
