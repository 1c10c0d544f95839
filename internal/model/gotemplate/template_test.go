package gotemplate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const sample = `{{/* {{ if }} is only a word here */}}
{{- define "name" }}{{ printf "}}{{ end }}" }}{{ end }}
{{- with .Values.a }}
kind: A
{{- else with .Values.b }}
{{- $c := dict
  "key" . }}
kind: {{ include "name" $c }}
{{- else }}
{{ range .Values.c }}kind: C{{ end }}
{{- end -}}
kind: D`

func TestConditionsOfEachLine(t *testing.T) {
	parsed := mustParse(t, sample)
	var got []string
	for line := range parsed.Lines() {
		if !strings.HasPrefix(parsed.Content(line), "kind") {
			continue
		}
		branch := parsed.BranchOf(line)
		entry := fmt.Sprint(parsed.Content(line), ", new dot: ", branch.DotScope() != nil)
		for _, around := range branch.Enclosing() {
			entry += " < " + around.Opener.Source()
		}
		got = append(got, entry)
	}
	want := []string{
		"kind: A, new dot: true < with .Values.a",
		`kind: {{ include "name" $c }}, new dot: true < else with .Values.b`,
		"kind: C, new dot: true < range .Values.c < else",
		"kind: D, new dot: false",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWhereActionsAndNamedTemplatesAre(t *testing.T) {
	parsed := mustParse(t, sample)
	if block := parsed.Definition("name"); block == nil || block.End.FirstLine != 1 || parsed.Definition("other") != nil {
		t.Errorf("got the definition %+v", block)
	}
	if action := parsed.ActionsOn(6)[0]; action.Kind != Statement || action.FirstLine != 5 || !action.Assigns("$c") {
		t.Errorf("got the assignment %+v", action)
	}
	if action := parsed.ActionsOn(7)[0]; fmt.Sprint(action.Includes(), action.Variables()) != "[name] [$c]" {
		t.Errorf("got the include %+v", action)
	}
	if !parsed.TrimsNextLine(10) || parsed.TrimsNextLine(9) {
		t.Error("only line 10 trims the next")
	}
}

func TestData(t *testing.T) {
	for action, want := range map[string]string{
		`{{- toYaml .Values.a | nindent 4 }}`:              `.Values.a`,
		`{{ .Values.a | toYaml | trim | indent 4 }}`:       `.Values.a`,
		`{{ omit .Values.a "b" | toYaml | nindent 4 }}`:    `(omit .Values.a "b")`,
		`{{ tpl (toYaml .Values.a) $ | nindent 4 }}`:       `(tpl (toYaml .Values.a) $ | fromYaml)`,
		`{{ toYaml .Values.a }}`:                           ``,
		`{{ toYaml .Values.a | nindent 4 | upper }}`:       ``,
		`{{ template "a" (toYaml .Values.a | indent 2) }}`: ``,
	} {
		if got := mustParse(t, action).Actions()[0].Data("fromYaml"); got != want {
			t.Errorf("%s: got %s, want %s", action, got, want)
		}
	}
}

func TestCallsLookup(t *testing.T) {
	for text, want := range map[string]bool{
		`{{ if (lookup "v1" "Secret" "a" "b").data }}{{ end }}`:    true,
		`{{ printf "}" | cat (lookup "v1" "Secret" "a" "b") }}`:    true,
		"{{ tpl `{{ lookup \"v1\" \"Secret\" \"a\" \"b\" }}` . }}": true,
		`{{/* no lookup here */}} lookup {{ fail "a lookup " }}`:   false,
	} {
		if CallsLookup(text) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

func TestSnippets(t *testing.T) {
	keepNone := func(*Action) bool { return false }
	for _, test := range []struct{ got, want string }{
		{Expression(`a-{{ include "b" . | quote }}`), `(printf "%v%v" "a-" (include "b" .))`},
		{Expression(`{{ template "b" $c }}`), `(include "b" $c)`},
		{Expression(`{{ if .a }}b{{ end }}`), ``},
		{WithoutQuote(`{{ .a |quote }}-{{ quote $b }}-{{ "| quote" }}`), `{{ .a }}-{{ $b }}-{{ "| quote" }}`},
		{SourceOfWord(`rm {{ .a }}-x {{ .b }}`, "rm shop-x now", "shop-x"), `{{ .a }}-x`},
		{SourceOfWord(`rm {{ .a }}`, "rm secret/shop", "shop"), ``},
		{ReplaceText(`a {{ "a }}" }} a`, strings.ToUpper), `A {{ "a }}" }} A`},
		{
			FromRoot(`{{ with .Values.a.b }}{{ . }}{{ else if .Chart }}{{ tpl ".Values" . | cat .name }}{{ end }}`, keepNone),
			`{{ with $.Values.a.b }}{{ . }}{{ else if $.Chart }}{{ tpl ".Values" $ | cat .name }}{{ end }}`,
		},
	} {
		if test.got != test.want {
			t.Errorf("got %s, want %s", test.got, test.want)
		}
	}
}

func TestLocate(t *testing.T) {
	locator := NewLocator(mustParse(t, `{{/*
kind: Role
*/}}
kind: Role
metadata:
  name: {{ printf "%s-editor" .Release.Name }}
---
kind: Role
metadata:
  name: {{ include "name" . }}
---
kind: {{ .Values.bindingKind }}
metadata:
  name: binding
roleRef:
  kind: ClusterRole
`), func(string) *Template { return nil })
	for _, test := range []struct {
		kind, name string
		want       int
	}{
		{"Role", "shop", 7},
		{"Role", "shop-editor", 3},
		{"Role", strings.Repeat("a", 60) + "-ed", 3},
		{"RoleBinding", "binding", 11},
	} {
		if got := locator.Locate(test.kind, test.name, "kind: "+test.kind+"\nmetadata:\n  name: "+test.name); got != test.want {
			t.Errorf("%s %s: got line %d, want %d", test.kind, test.name, got, test.want)
		}
	}
}

func TestLocateAmongDocumentsOfOneKind(t *testing.T) {
	helpers := mustParse(t, `{{- define "api" }}{{ .Release.Name }}-api{{ end }}
{{- define "web" -}}
{{ printf "%s-web" .Release.Name | trunc 63 }}
{{- end }}`)
	service := func(name, rest string) string { return "kind: Service\nmetadata:\n  name: " + name + "\n" + rest }
	when := func(text string) string { return "{{- if .Values.on }}\n" + text + "{{- end }}\n" }
	for _, test := range []struct {
		about     string
		documents []string
		// objects are the names of the rendered objects in their order, and want has the "kind:" line of each.
		objects []string
		want    []int
	}{
		{
			"named templates write the names",
			[]string{when(service(`{{ include "api" . }}`, "")), when(service(`{{ include "web" . }}`, ""))},
			[]string{"shop-web"}, []int{7},
		}, {
			"one has lines that were not rendered",
			[]string{service("{{ .a }}", ""), service("{{ .b }}", when("type: LoadBalancer\nclusterIP: None\n"))},
			[]string{"a", "b"}, []int{0, 4},
		}, {
			"a loop gave nothing",
			[]string{service("{{ .a }}", ""), "{{- range .b }}\n" + service("{{ $.a }}-{{ . }}", "") + "{{- end }}\n"},
			[]string{"my-shop"}, []int{0},
		}, {
			"a loop gave several",
			[]string{service("{{ .a }}", ""), "{{- range .b }}\n" + service("{{ . }}", "") + "{{- end }}\n"},
			[]string{"a", "b", "c"}, []int{0, 5, 5},
		},
	} {
		locator := NewLocator(mustParse(t, strings.Join(test.documents, "---\n")), func(string) *Template { return helpers })
		var got []int
		for _, name := range test.objects {
			got = append(got, locator.Locate("Service", name, service(name, "")))
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got the lines %v, want %v", test.about, got, test.want)
		}
	}
}

// FuzzRead checks that no text panics, and that the actions of a text that parses are nested completely.
func FuzzRead(f *testing.F) {
	for length := range len(sample) + 1 {
		f.Add(sample[:length])
		f.Add(sample[length:])
	}
	f.Fuzz(func(t *testing.T, text string) {
		read := Read(text)
		read.ValuesUsed()
		NewLocator(read, func(string) *Template { return read }).Locate("A", "a", text)
		for line := range read.Lines() {
			read.BranchOf(line).DefinedName()
			read.TrimsNextLine(line)
		}
		for _, action := range read.Actions() {
			action.Data("fromYaml")
			action.WithNindent(2)
		}
		FromRoot(Expression(text)+WithoutQuote(text), func(*Action) bool { return false })
		MayRender(text, text)
		if read.Err() == nil && read.BranchAfter(len(read.Lines())-1) != nil {
			t.Errorf("a block is still open at the end of %q", text)
		}
	})
}
