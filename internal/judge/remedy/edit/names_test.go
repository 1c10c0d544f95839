package edit

import (
	"strings"
	"testing"
)

func TestTruncateNameKeepsTheSuffix(t *testing.T) {
	for name, want := range map[string]string{
		`{{ .Release.Name }}-job`:           "sh-job",
		`"{{ template "constant" . }}-job"`: "de-job",
		`job-{{ .Release.Name }}`:           "job-shop",
	} {
		edited := testChart{objectFile: strings.Replace(account, "{{ .Release.Name }}", name, 1), helpersFile: helpers}
		edited.edit(t, edited.open(t, 0).TruncateName(6))
		if got := edited.render(t, "")[0].GetName(); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestSpellingInPodGivesOnlyWhatHoldsElsewhere(t *testing.T) {
	chart := testChart{objectFile: `{{- $local := "local" }}` + "\n" + pod("a", `
  containers:
    - name: a
      env:
        - name: TOKEN
          value: {{ printf "%s-token" .Release.Name | quote }}
      args:
        - kubectl create secret generic {{ .Release.Name }}-key
        - kubectl create secret generic {{ $local }}-cert`)}
	for word, want := range map[string]string{
		"shop-key":   "{{ .Release.Name }}-key",
		"shop-token": `{{ printf "%s-token" .Release.Name }}`,
		"local-cert": "",
	} {
		if got := chart.open(t, 0).SpellingInPod(word); got != want {
			t.Errorf("%s: got %q, want %q", word, got, want)
		}
	}
}

func TestConditionsAreThoseThatHoldElsewhere(t *testing.T) {
	chart := testChart{objectFile: `{{- $on := true }}
{{- if not .Values.off -}}
{{- if .Values.other }}{{ else }}
{{- if $on }}
` + account + `{{- end }}{{ end }}{{ end }}`}
	if got := strings.Join(chart.open(t, 0).Conditions(), ""); got != "{{- if not .Values.off }}" {
		t.Errorf("got %s", got)
	}
}
