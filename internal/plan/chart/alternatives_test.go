package chart_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func alternativesOf(t *testing.T, tree testfiles.Tree) chart.Alternatives {
	t.Helper()
	r := shop(t, tree)
	set, err := r.Prerender("1.34.3")
	must(t, err)
	return r.FindAlternatives(set, "1.34.3", r.WantedTypes("1.34.3", kube.IsCustomGroup))
}

func TestSwitches(t *testing.T) {
	statefulSet := func(condition, whenDeleted string) string {
		return "apiVersion: apps/v1\nkind: StatefulSet\nmetadata: {name: db}\nspec:\n  volumeClaimTemplates: [{}]\n" +
			"  {{- if " + condition + " }}\n  persistentVolumeClaimRetentionPolicy: {whenDeleted: " + whenDeleted + "}\n  {{- end }}\n"
	}
	claim := func(annotations string) string {
		return "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: data\n  annotations:\n    " + annotations + "\n"
	}
	for about, test := range map[string]struct {
		tree testfiles.Tree
		want string
	}{
		"the values say Retain": {testfiles.Tree{
			"shop/values.yaml":       "claims: {enabled: false, then: Retain}",
			"shop/templates/db.yaml": statefulSet(".Values.claims.enabled", " {{ .Values.claims.then }} "),
		}, "[{claims.enabled true retain-pvcs}]"},
		"a subchart with an alias deletes them": {testfiles.Tree{
			"shop/Chart.yaml":                  metadata("shop", "dependencies: [{name: db, version: 1.0.0, alias: store}]"),
			"shop/charts/db/Chart.yaml":        metadata("db", ""),
			"shop/charts/db/values.yaml":       "keepClaims: true",
			"shop/charts/db/templates/db.yaml": statefulSet("not .Values.keepClaims", "Delete"),
		}, "[{store.keepClaims false delete-pvcs}]"},
		"a named template keeps it": {testfiles.Tree{
			"shop/templates/_a.tpl":  `{{ define "keep" }}{{ if .Values.keepData }}helm.sh/resource-policy: keep{{ end }}{{ end }}`,
			"shop/templates/db.yaml": claim(`{{ include "keep" . }}`),
		}, "[{keepData true keep}]"},
		"the policy is a text": {testfiles.Tree{
			"shop/values.yaml":       `resourcePolicy: ""`,
			"shop/templates/db.yaml": claim(`{{ with .Values.resourcePolicy }}helm.sh/resource-policy: {{ . }}{{ end }}`),
		}, "[{resourcePolicy keep keep}]"},
		"a value that does nothing": {testfiles.Tree{
			"shop/values.yaml":       "whenDeleted: Retain",
			"shop/templates/db.yaml": statefulSet("false", "Retain"),
		}, "[]"},
	} {
		t.Run(about, func(t *testing.T) {
			switches := slices.Concat(slices.Collect(maps.Values(alternativesOf(t, test.tree).Choices))...)
			if got := fmt.Sprint(switches); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestObjectsThatWaitForAnAPI(t *testing.T) {
	got := alternativesOf(t, testfiles.Tree{
		"shop/templates/a.yaml": configMap("always"),
		"shop/templates/b.yaml": `{{ if .Capabilities.APIVersions.Has "vendor.example.com/v1" }}` + "\n" + configMap("b") + "{{ end }}",
	}).OnlyWithGroups
	want := map[chart.Place][]string{
		{Kind: "ConfigMap", Source: record.Source{File: "templates/b.yaml", Line: 3}}: {"vendor.example.com"},
	}
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestMissingValues(t *testing.T) {
	const file = "shop/templates/a.yaml"
	for about, test := range map[string]struct {
		tree testfiles.Tree
		want string
	}{
		"one after the other": {testfiles.Tree{
			"shop/values.yaml":      "db: {}",
			"shop/templates/_a.tpl": `{{ define "host" }}{{ .Values.db.host | required "where is it?" }}{{ end }}`,
			file:                    configMap(`{{ include "host" . }}{{ required "name it" .Values.cluster }}`),
		}, "values:\n  cluster: CHANGE-ME\n  db:\n    host: CHANGE-ME"},
		"fail": {testfiles.Tree{file: `{{ if not .Values.token }}{{ fail "no token" }}{{ end }}`}, "values:\n  token: CHANGE-ME"},
		"a message names it": {testfiles.Tree{
			"shop/values.yaml": `image: {repository: ""}`,
			file:               `{{ $r := .Values.image.repository }}{{ if not $r }}{{ fail "set 'image.repository'" }}{{ end }}`,
		}, "values:\n  image:\n    repository: CHANGE-ME"},
		"a subchart": {testfiles.Tree{
			"shop/charts/db/Chart.yaml":       metadata("db", ""),
			"shop/charts/db/templates/a.yaml": configMap(`{{ .Values.auth.user }}`),
		}, "values:\n  db:\n    auth:\n      user: CHANGE-ME"},
		"the schema":   {testfiles.Tree{"shop/values.schema.json": `{"required": ["region"]}`}, "values:\n  region: CHANGE-ME"},
		"a wrong mode": {testfiles.Tree{"shop/values.yaml": "mode: x", file: `{{ if .Values.mode }}{{ fail "no" }}{{ end }}`}, ""},
	} {
		t.Run(about, func(t *testing.T) {
			if got := shop(t, test.tree).MissingValues("1.34.3"); got != test.want {
				t.Errorf("got:\n%s\nwant:\n%s", got, test.want)
			}
		})
	}
}
