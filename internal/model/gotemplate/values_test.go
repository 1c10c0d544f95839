package gotemplate

import (
	"fmt"
	"strings"
	"testing"
)

func mustParse(t *testing.T, text string) *Template {
	t.Helper()
	parsed, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestValuesUsed(t *testing.T) {
	// "?" marks a value that a condition tests.
	for text, want := range map[string]string{
		`{{ .Values.b.c }} {{ $.Values.a | quote }} {{ .Release.Name }}`:                 "a b.c",
		`{{ with .Values.a }}{{ .b }}{{ $.Values.c }}{{ else }}{{ .Values.d }}{{ end }}`: "a? a.b c d",
		`{{ range $k, $v := .Values.a }}{{ .b }}{{ $v.c }}{{ end }}`:                     "a?",
		`{{ $v := .Values }}{{ $a := $v.a }}{{ $a.b }}`:                                  "a.b",
		`{{ $a := .Values.a }}{{ if true }}{{ $a = .Values.b }}{{ end }}{{ $a.c }}`:      "a.c b.c",
		`{{ $on := not .Values.a }}{{ if $on }}{{ end }}`:                                "a?",
		`{{ index .Values "a-b" "c" }} {{ get .Values.d "e" }} {{ (.Values.f).g }}`:      "a-b.c d.e f.g",
		`{{ index .Values.a .Values.key "b" }}`:                                          "a key",
		`{{ if hasKey .Values.a "b" }}{{ .Values.c | dig "d" "e" 1 }}{{ end }}`:          "a.b? c.d.e",
		`{{ if eq .Values.a "x" "y" }}{{ else if ne "z" .Values.a }}{{ end }}`:           "a?[x y z]",
		`{{ .Values.a | default "x" | lower | eq "y" }}`:                                 "a[y]",
		`{{ define "n" }}{{ .context.Values.a }}{{ end }}{{ template "n" .Values.b }}`:   "a b",
		`{{/* .Values.a */}} .Values.b {{ ".Values.c" }} {{ .Files.Get .Values.d }}`:     "d",
	} {
		var got []string
		for _, use := range mustParse(t, text).ValuesUsed() {
			entry := strings.Join(use.Path, ".")
			if use.InCondition {
				entry += "?"
			}
			if use.ComparedWith != nil {
				entry += fmt.Sprint(use.ComparedWith)
			}
			got = append(got, entry)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestAUseOfAllValuesHasAnEmptyPath(t *testing.T) {
	if uses := mustParse(t, `{{ toYaml .Values }}`).ValuesUsed(); len(uses) != 1 || len(uses[0].Path) != 0 {
		t.Errorf("got %+v", uses)
	}
}
