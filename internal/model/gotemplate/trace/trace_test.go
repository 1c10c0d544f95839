package trace

import (
	"fmt"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/google/go-cmp/cmp"
)

func sampleValues() map[string]any {
	return map[string]any{
		"on": true, "off": false, "text": "a", "number": 2.0, "list": []any{"x", map[string]any{"k": "v"}},
		"table": map[string]any{"b": 1.0, "a": map[string]any{"deep": true}},
	}
}

func compile(text string) (*Program, Input) {
	input := Input{Values: sampleValues()}
	return Compile(&Chart{Folder: "app", Templates: map[string]string{"templates/a.yaml": text}}, input), input
}

func TestRunsAsGoTemplatesDo(t *testing.T) {
	for _, text := range []string{
		`{{ if .Values.off }}1{{ else if .Values.on }}2{{ end }}{{ with .Values.none }}3{{ else with .Values.text }}{{ . }}{{ end }}`,
		`{{ range $k, $v := .Values.table }}{{ $k }}={{ $v }} {{ end }}{{ range .Values.none }}{{ else }}none{{ end }}`,
		`{{ range $i := until 5 }}{{ if eq $i 1 }}{{ continue }}{{ end }}{{ if gt $i 2 }}{{ break }}{{ end }}{{ $i }}{{ end }}`,
		`{{ $a := 1 }}{{ if true }}{{ $a = 2 }}{{ $a := 3 }}{{ $a }}{{ end }}{{ $a }} {{ range 2 }}{{ . }}{{ end }}`,
		`{{ and .Values.text .Values.number }} {{ or .Values.off "b" }} {{ .Values.off | or 0 }} {{ and false (fail "no") }}`,
		`{{ (.Values.none).a }} {{ $n := .Values.none }}{{ $n.a.b }} {{ index .Values.list 1 "k" }} {{ .Values.none }}`,
		`{{ .Values.none | default "d" }} {{ coalesce "" 0 "c" }} {{ ternary 1 2 false }} {{ dig "a" "x" "y" .Values.table }}`,
		`{{ get .Values.table "z" }} {{ hasKey .Values.table "a" }} {{ eq .Values.none "a" }} {{ lt 1.5 .Values.number }}`,
		`{{ $_ := set .Values.table "c" 3 }}{{ $_ := unset .Values.table "b" }}{{ merge .Values.table (dict "a" (dict "e" 1)) }}`,
		`{{ $c := deepCopy .Values.table }}{{ $_ := mergeOverwrite $c (dict "a" (dict "deep" 0)) }}{{ $c }} {{ .Values.table }}`,
		`{{ define "n" }}{{ $ }}{{ end }}{{ template "n" .Values.text }} {{ (semver "1.2.3").Minor }} {{ list 1 "long" "x" }}`,
		`{{ .Values.none.a }}`, `{{ .Values.text.a }}`, `{{ eq .Values.number 2 }}`, `{{ upper .Values.on }}`,
		`{{ hasKey .Values.none "a" }}`, `{{ range .Values.text }}{{ end }}`, `{{ index .Values.list 2 }}`, `{{ len .Values.none }}`,
	} {
		var want strings.Builder
		standard := template.Must(template.New("").Option("missingkey=zero").Funcs(sprig.TxtFuncMap()).Parse(text))
		err := standard.Execute(&want, map[string]any{"Values": sampleValues()})
		program, input := compile(text)
		got := program.Run(program.Files[0], input)
		if (got.Failure != nil) != (err != nil) || got.Output != strings.ReplaceAll(want.String(), noValue, "") {
			t.Errorf("%s: got %q and %v, want %q and %v", text, got.Output, got.Failure, &want, err)
		}
		if difference := cmp.Diff(sampleValues(), input.Values); difference != "" {
			t.Errorf("%s changes the values:\n%s", text, difference)
		}
	}
}

func TestReachBlamesOnlyWhatDecides(t *testing.T) {
	for text, want := range map[string]string{
		`{{ if and .Values.on .Values.off .Values.none }}{{ end }}`:                            "[off]",
		`{{ if or .Values.off (not .Values.on) }}{{ end }}`:                                    "[off on]",
		`{{ with .Values.table }}{{ if .a.other }}{{ end }}{{ end }}`:                          "[table.a.other]",
		`{{ $a := false }}{{ if .Values.off }}{{ $a = true }}{{ end }}{{ if $a }}{{ end }}`:    "[off]",
		`{{ $d := dict "a" .Values.off "b" .Values.text }}{{ if $d.a }}{{ end }}`:              "[off]",
		`{{ range rest .Values.list }}{{ if .enabled }}{{ end }}{{ end }}`:                     "[list[1].enabled list]",
		`{{ $_ := required "" .Values.none }}{{ .Values.text.a }}{{ if .Values.on }}{{ end }}`: "[none]",
	} {
		program, input := compile(text)
		branches := program.Branches(program.Files, func(string) Marks { return 0 })
		if got := program.Reach(branches[len(branches)-1], input); got.Reached || fmt.Sprint(got.Reasons) != want {
			t.Errorf("%s: got %+v, want %s", text, got, want)
		}
	}
}

func TestARunThatWouldNotEndFails(t *testing.T) {
	for _, text := range []string{
		`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`,
		`{{ $many := until 2000 }}{{ range $many }}{{ range $many }}{{ end }}{{ end }}`,
		`{{ $_ := set .Values "self" .Values }}{{ deepCopy .Values }}`,
	} {
		if program, input := compile(text); program.Run(program.Files[0], input).Failure == nil {
			t.Errorf("%s does not fail", text)
		}
	}
}
