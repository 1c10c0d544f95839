package edit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// style is one of the many ways to write the same Role.
type style struct {
	step, listIndent          int
	quote, lineEnd, comment   string
	blockLists, quotedKeys    bool
	around, rules, annotation string
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomStyle(r *rand.Rand) style {
	return style{
		step: pick(r, 2, 4), listIndent: pick(r, 0, 2), quote: pick(r, "", `"`, "'"),
		lineEnd: pick(r, "\n", "\r\n"), comment: pick(r, "", " # why"),
		blockLists: pick(r, true, false), quotedKeys: pick(r, true, false),
		around: pick(r, "", "if .Values.enabled", "with .Values.nested", "range .Values.one", "define"),
		rules:  pick(r, "inline", "braces", "values", "named"), annotation: pick(r, "inline", "braces", "named"),
	}
}

func (s style) field(key string, items ...string) []string {
	for i, item := range items {
		items[i] = quotedLike(s.quote, scalar(item))
	}
	if !s.blockLists || s.rules == "braces" {
		return []string{key + ": [" + strings.Join(items, ", ") + "]"}
	}
	lines := []string{key + ":"}
	for _, item := range items {
		lines = append(lines, strings.Repeat(" ", s.listIndent)+"- "+item+s.comment)
	}
	return lines
}

func (s style) chart() testChart {
	tab, key := strings.Repeat(" ", s.step), strings.Clone
	if s.quotedKeys {
		key = strconv.Quote
	}
	fields := slices.Concat(s.field("apiGroups", ""), s.field("resources", "secrets"), s.field("verbs", "get", "delete"))
	rule := append([]string{"- " + fields[0]}, indented(2, fields[1:])...)
	entries := []string{
		key(kube.HookAnnotation) + ": " + quotedLike(s.quote, "post-delete"),
		key(kube.DeleteAnnotation) + ": " + quotedLike(s.quote, "hook-failed"),
	}
	helpers, values := []string{}, []string{"enabled: true", "nested: {a: b}", "one: [a]"}
	define := func(name string, lines []string) {
		helpers = slices.Concat(helpers, []string{`{{- define "` + name + `" -}}`}, lines, []string{"{{- end }}"})
	}
	role := []string{
		"apiVersion: rbac.authorization.k8s.io/v1", "kind: Role", "metadata:",
		tab + "name: " + quotedLike(s.quote, "{{ $.Release.Name }}-a") + s.comment,
	}
	switch s.annotation {
	case "inline":
		role = append(role, tab+"annotations:", tab+tab+entries[0], tab+tab+entries[1]+s.comment)
	case "braces":
		role = append(role, tab+"annotations: {"+strings.Join(entries, ", ")+"}")
	case "named":
		define("hook", entries)
		role = append(role, tab+"annotations:", fmt.Sprintf(`%s{{- include "hook" $ | nindent %d }}`, tab+tab, 2*s.step))
	}
	role = append(role, "rules:")
	switch s.rules {
	case "inline":
		role = append(role, indented(s.listIndent, rule)...)
	case "braces":
		role = append(role, indented(s.listIndent, []string{"- {" + strings.Join(fields, ", ") + "}"})...)
	case "values":
		values = slices.Concat(values, []string{"rbac:", tab + "rules:"}, indented(s.step+s.listIndent, rule))
		role = append(role, fmt.Sprintf("{{- toYaml $.Values.rbac.rules | nindent %d }}", s.listIndent))
	case "named":
		define("rules", rule)
		role = append(role, fmt.Sprintf(`{{- include "rules" $ | nindent %d }}`, s.listIndent))
	}
	if s.around == "define" {
		define("role", role)
		role = []string{`{{ include "role" . }}`}
	} else if s.around != "" {
		role = slices.Concat([]string{"{{- " + s.around + " }}"}, role, []string{"{{- end }}"})
	}
	join := func(lines []string) string { return strings.Join(lines, s.lineEnd) + s.lineEnd }
	return testChart{objectFile: join(role), helpersFile: join(helpers), "values.yaml": join(values)}
}

func TestAnEditGivesTheSameObjectsInEveryStyle(t *testing.T) {
	const want = `apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop-b
  namespace: tenant
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-delete-policy: hook-failed,hook-succeeded
    helm.sh/hook-weight: "-1"
  name: tenant-shop-a
  namespace: tenant
rules:
- delete secrets
- get jobs.batch shop-c
- get secrets
- list pods
- watch secrets
`
	steps := []func(Template) Change{
		func(t Template) Change { return t.AddRules(rule("", "secrets", "watch"), nil)[0] },
		func(t Template) Change { return t.AddRules(rule("", "pods", "list"), nil)[0] },
		func(t Template) Change {
			return t.AddRules(rule("batch", "jobs", "get", "shop-c"), func(string) string { return "{{ .Release.Name }}-c" })[0]
		},
		func(t Template) Change { return t.AddPolicy("hook-succeeded") },
		func(t Template) Change { return t.Annotate(kube.WeightAnnotation, `"-1"`) },
		func(t Template) Change {
			return t.AddAfter(t.Path("metadata"), "name", "namespace: {{ .Release.Namespace }}")
		},
		func(t Template) Change { return t.Rename("{{ $.Release.Namespace }}-") },
		func(t Template) Change {
			return t.Prepend(Object{Name: "{{ .Release.Name }}-b", Namespace: "{{ .Release.Namespace }}"}.AsServiceAccount())
		},
	}
	for seed := range uint64(300) {
		s := randomStyle(rand.New(rand.NewPCG(seed, 1)))
		files := s.chart()
		comments := strings.Count(fmt.Sprint(files), "# why")
		for n, step := range steps {
			if !files.edit(t, step(files.open(t, 0))) {
				t.Fatalf("seed %d, %+v: step %d has no edit:\n%s", seed, s, n, files)
			}
		}
		var got []string
		for _, doc := range files.render(t, "") {
			if doc.GetKind() == "Role" {
				doc.Object["rules"] = permissions(doc)
			}
			text, _ := yaml.Marshal(doc.Object)
			got = append(got, string(text))
		}
		all := fmt.Sprint(files)
		if diff := cmp.Diff(want, strings.Join(got, "---\n")); diff != "" {
			t.Fatalf("seed %d, %+v (-want +got):\n%s\n%s", seed, s, diff, all)
		}
		if strings.Count(all, "# why") != comments || strings.Count(all, s.lineEnd) != strings.Count(all, "\n") ||
			!strings.Contains(all, quotedLike(s.quote, "watch")) || !strings.Contains(all, quotedLike(s.quote, "pods")) {
			t.Fatalf("seed %d, %+v: the style is lost in\n%s", seed, s, all)
		}
	}
}
