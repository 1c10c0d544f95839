package search

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	kubernetes = "1.34.3"
	chartFile  = "-- Chart.yaml --\napiVersion: v2\nname: app\nversion: 1.0.0\n"
)

func object(kind, name string) string {
	return fmt.Sprintf("\n---\napiVersion: v1\nkind: %s\nmetadata:\n  name: %s\n", kind, name)
}

func hook(event, name string) string {
	return object("Pod", name) + "  annotations:\n    helm.sh/hook: " + event + "\n"
}

// releaseOf loads a chart from a text archive. In it, HOOK stands for a pre-delete hook.
func releaseOf(t *testing.T, archive, userValues string) chart.Release {
	t.Helper()
	dir := t.TempDir()
	for _, file := range txtar.Parse([]byte(strings.ReplaceAll(archive, "HOOK", hook("pre-delete", "bye")))).Files {
		path := filepath.Join(dir, file.Name)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, file.Data, 0o600)))
	}
	loaded, err := chart.Load(scenario.Chart{Ref: dir})
	must(t, err)
	release := chart.Release{Chart: loaded, Release: "app", Namespace: "here"}
	must(t, yaml.Unmarshal([]byte(userValues), &release.Values))
	return release
}

func find(t *testing.T, archive, userValues string) *Result {
	t.Helper()
	release := releaseOf(t, archive, userValues)
	base, err := release.RenderOffline(kubernetes, nil)
	must(t, err)
	result, err := Find(t.Context(), release, Options{Kubernetes: kubernetes, Base: base})
	must(t, err)
	return result
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// chartWith returns the archive of a chart with some defaults and one template, which further files may follow.
func chartWith(defaults, template string) string {
	return chartFile + "-- values.yaml --\n" + defaults + "\n-- templates/a.yaml --\n" + template + "\n"
}

func has(set *manifest.Set, name string) bool {
	return slices.ContainsFunc(set.Docs, func(doc manifest.Doc) bool { return doc.GetName() == name })
}

func summaries(result *Result) (all []string) {
	for _, v := range result.Variants {
		all = append(all, fmt.Sprintf("%d/%d %s", v.Purpose, v.Life, v.Settings))
	}
	return all
}

func summary(purpose Purpose, life Life, settings string) string {
	return fmt.Sprintf("%d/%d %s", purpose, life, settings)
}

func TestFindsTheFewestValuesForAHook(t *testing.T) {
	const schema = "\n-- values.schema.json --\n"
	for name, test := range map[string]struct{ defaults, template, want string }{
		"and":        {"{a: false, b: {c: false}}", `{{ if and .Values.a .Values.b.c }}HOOK{{ end }}`, "a=true, b.c=true"},
		"or":         {`{name: "", a: false}`, `{{ if or .Values.name .Values.a }}HOOK{{ end }}`, "a=true"},
		"else":       {"{a: true}", `{{ if .Values.a }}{{ else }}HOOK{{ end }}`, "a=false"},
		"backtrack":  {"", `{{ if or .Values.a .Values.b }}{{ if not .Values.a }}HOOK{{ end }}{{ end }}`, "b=true"},
		"mode":       {"{m: x}", `{{ if eq (lower .Values.m) "z" "y" }}HOOK{{ end }}`, "m=z"},
		"has":        {"{m: x}", `{{ if has .Values.m (list "y") }}HOOK{{ end }}`, "m=y"},
		"member":     {"{l: [x]}", `{{ if has "y" .Values.l }}HOOK{{ end }}`, "l[0]=x, l[1]=y"},
		"number":     {"{count: 1}", `{{ if gt (int .Values.count) 2 }}HOOK{{ end }}`, "count=3"},
		"with":       {"{a: {b: false}}", `{{ with .Values.a }}{{ if .b }}HOOK{{ end }}{{ end }}`, "a.b=true"},
		"empty map":  {"{a: {}}", `{{ with .Values.a }}{{ if .enabled }}HOOK{{ end }}{{ end }}`, "a.enabled=true"},
		"dig":        {"{a: {}}", `{{ if dig "b" "c" false .Values.a }}HOOK{{ end }}`, "a.b.c=true"},
		"default":    {"", `{{ if (.Values.a | default dict).enabled }}HOOK{{ end }}`, "a.enabled=true"},
		"index":      {"{a-b: {c.d: false}}", `{{ if index .Values "a-b" "c.d" }}HOOK{{ end }}`, `a-b.c\.d=true`},
		"assignment": {"{a: false}", `{{ $x := 0 }}{{ if .Values.a }}{{ $x = 1 }}{{ end }}{{ if $x }}HOOK{{ end }}`, "a=true"},
		"merge":      {"{a: {}}", `{{ $m := merge (dict) .Values.a (dict "b" 1) }}{{ if $m.enabled }}HOOK{{ end }}`, "a.enabled=true"},
		"tpl":        {`{a: false, t: "{{ .Values.a }}"}`, `{{ if eq (tpl .Values.t .) "true" }}HOOK{{ end }}`, "a=true"},
		"item":       {"{l: [{k: v}]}", `{{ range .Values.l }}{{ if .enabled }}HOOK{{ end }}{{ end }}`, "l[0].enabled=true, l[0].k=v"},
		"continue": {
			"{m: {a: {skip: true}}}", `{{ range .Values.m }}{{ if .skip }}{{ continue }}{{ end }}{{ if 1 }}HOOK{{ end }}{{ end }}`,
			"m.a.skip=false",
		},
		"empty list": {"{l: []}", `{{ range .Values.l }}HOOK# {{ .name }}{{ end }}`, "l[0].name=example"},
		"required": {
			"{a: false}", `{{ if .Values.a }}HOOK# {{ required "" .Values.url }}{{ end }}`,
			"a=true, url=https://example.invalid",
		},
		"blank":      {`{a: false, s: ""}`, "{{ if .Values.a }}HOOK    secretName: {{ .Values.s }}{{ end }}", "a=true, s=example"},
		"printf":     {"{a: false}", `{{ if .Values.a }}HOOK# {{ printf "x-%s" .Values.id }}{{ end }}`, "a=true, id=example"},
		"no boolean": {"", "{{ if .Values.host }}HOOK# {{ .Values.host }}{{ end }}", "host=example.invalid"},
		"upgrade":    {"{a: false}", `{{ if and .Values.a .Release.IsUpgrade }}HOOK{{ end }}`, "a=true and an upgrade"},
		"named template": {
			"{a: {b: false}}", `{{ define "on" }}{{ if .x.b }}yes{{ end }}{{ end }}` +
				`{{ if include "on" (dict "x" .Values.a) }}HOOK{{ end }}`,
			"a.b=true",
		},
		"hook in a named template": {
			"{a: {b: false}}", `{{ define "job" }}{{ if (first .).b }}HOOK{{ end }}{{ end }}{{ include "job" (list .Values.a) }}`,
			"a.b=true",
		},
		"set on the context": {
			"{ha: false}", `{{ define "m" }}{{ if .Values.ha }}{{ $_ := set . "m" "ha" }}{{ else }}{{ $_ := set . "m" "one" }}{{ end }}` +
				`{{ end }}{{ template "m" . }}{{ if eq .m "ha" }}HOOK{{ end }}`, "ha=true",
		},
		"values that another file prepares": {
			"{defaults: {a: false}}", "{{ if .Values.a }}HOOK{{ end }}\n-- templates/z.yaml --\n# Flatten\n" +
				`{{ $_ := set $ "Values" (mergeOverwrite .Values.defaults (omit .Values "defaults")) }}`, "a=true",
		},
		"fail in another file": {
			"{a: false, b: true}", "{{ if .Values.a }}HOOK{{ end }}\n-- templates/NOTES.txt --\n" +
				`{{ if and .Values.a .Values.b }}{{ fail "not both" }}{{ end }}`, "a=true, b=false",
		},
		"one of many complaints": {
			`{a: false, b: false, url: ""}`, "{{ if .Values.a }}HOOK{{ end }}\n-- templates/NOTES.txt --\n" +
				`{{ define "b" }}{{ if .Values.b }}no b{{ end }}{{ end }}` +
				`{{ define "a" }}{{ if and .Values.a (not .Values.url) }}incomplete{{ end }}{{ end }}` +
				`{{ with without (list (include "b" .) (include "a" .)) "" }}{{ fail (join "\n" .) }}{{ end }}`,
			"a=true, url=https://example.invalid",
		},
		"mode from the schema": {
			"{m: none}", `{{ if ne .Values.m "none" }}HOOK{{ end }}` + schema +
				`{"properties": {"m": {"enum": ["none", "all"]}}}`, "m=all",
		},
		"required by the schema": {
			"{a: false}", `{{ if .Values.a }}HOOK{{ end }}` + schema +
				`{"properties": {"b": {"type": "integer"}}, "if": {"properties": {"a": {"const": true}}}, "then": {"required": ["b"]}}`,
			"a=true, b=1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := find(t, chartWith(test.defaults, test.template), "")
			got := result.Templates[0]
			if got.WaitsFor != test.want || !got.Rendered || got.ByDefault || !slices.Equal(got.Events, []string{"pre-delete"}) {
				t.Fatalf("got %+v, want %s", got, test.want)
			}
			if first := result.Variants[0]; first.Life != DeleteHook || !has(first.Objects, "bye") {
				t.Errorf("the variants are %q", summaries(result))
			}
		})
	}
}

func TestSwitchesOnSubcharts(t *testing.T) {
	const subchart = `
-- charts/db/Chart.yaml --
{apiVersion: v2, name: db, version: 1.0.0}
-- charts/db/values.yaml --
{purge: false, global: {hooks: false}}
-- charts/db/templates/a.yaml --
{{ if and .Values.purge .Values.global.hooks }}HOOK{{ end }}
`
	for entry, want := range map[string]string{
		"condition: db.enabled":                   "db.enabled=true, db.purge=true, global.hooks=true",
		"tags: [data]":                            "db.purge=true, global.hooks=true, tags.data=true",
		"alias: store, condition: 'x,db.enabled'": "global.hooks=true, store.purge=true, x=true",
	} {
		archive := chartFile + "dependencies: [{name: db, version: 1.0.0, " + entry + "}]\n" +
			"-- values.yaml --\n{db: {enabled: false}, tags: {data: false}}" + subchart
		if got := find(t, archive, "").Templates[0]; got.WaitsFor != want || !got.Rendered {
			t.Errorf("%s: got %+v", entry, got)
		}
	}
}

func TestKnowsTheOptionsOfADependency(t *testing.T) {
	const subchart = `
-- charts/db/Chart.yaml --
{apiVersion: v2, name: db, version: 1.0.0}
-- charts/db/templates/a.yaml --
{{ if .Values.purge }}HOOK{{ end }}
`
	for repository, want := range map[string][]string{"oci://registry.example/charts": {"db.purge"}, "": nil} {
		archive := chartFile + "dependencies: [{name: db, version: 1.0.0, condition: db.enabled, repository: '" + repository + "'}]\n" +
			"-- values.yaml --\n{db: {enabled: false}}" + subchart
		variant := find(t, archive, "").Variants[0]
		var got []string
		for _, setting := range variant.Settings {
			if variant.IsOfDependency(setting) {
				got = append(got, setting.Key())
			}
		}
		if len(variant.Settings) != 2 || !slices.Equal(got, want) {
			t.Errorf("repository %q: got %v of %v, want %v", repository, got, variant.Settings, want)
		}
	}
}

func TestSwitchesOnASubchartOfASubchartByAGlobal(t *testing.T) {
	const archive = chartFile + `dependencies: [{name: db, version: 1.0.0}]
-- charts/db/Chart.yaml --
{apiVersion: v2, name: db, version: 1.0.0, dependencies: [{name: ui, version: 1.0.0, condition: global.ui}]}
-- charts/db/values.yaml --
global: {ui: false}
-- charts/db/charts/ui/Chart.yaml --
{apiVersion: v2, name: ui, version: 1.0.0}
-- charts/db/charts/ui/templates/a.yaml --
HOOK
`
	if got := find(t, archive, "").Templates[0]; got.WaitsFor != "global.ui=true" || !got.Rendered {
		t.Errorf("got %+v", got)
	}
}

func TestServesTheAPIOfAnAddOnThatAnObjectWaitsFor(t *testing.T) {
	template := `{{ if and (.Capabilities.APIVersions.Has "x.io/v1") .Values.a }}` + object("Namespace", "a") + "{{ end }}"
	result := find(t, chartWith("{a: false}", template), "")
	got := result.Templates[0]
	if !got.Rendered || got.WaitsFor != "a=true and the API x.io/v1" || result.Variants[0].Life != NoLife {
		t.Errorf("got %+v and %q", got, summaries(result))
	}
}

func TestRendersCertificatesAndHashesInASubchart(t *testing.T) {
	const archive = chartFile + `-- charts/db/Chart.yaml --
{apiVersion: v2, name: db, version: 1.0.0}
-- charts/db/templates/a.yaml --
{{ if .Values.enabled }}{{ $signed := genSignedCert "a" nil nil 1 (genCA "ca" 1) }}HOOK
text: {{ print $signed.Cert (genPrivateKey "rsa") (htpasswd .Chart.Name "secret") | quote }}{{ end }}
`
	text := find(t, archive, "").Variants[0].Objects.Docs[0].Object["text"].(string)
	for _, want := range []string{"BEGIN CERTIFICATE", "PRIVATE KEY", "db:$2a$"} {
		if !strings.Contains(text, want) {
			t.Errorf("%s is not in %s", want, text)
		}
	}
}

func TestSaysWhyAHookWasNotReached(t *testing.T) {
	for _, test := range []struct{ template, userValues, waitsFor, reason string }{
		{`{{ if .Values.a }}HOOK{{ end }}`, "{a: false}", "a", "your values set a"},
		{`{{ range .Values.l }}HOOK{{ end }}`, "{l: []}", "l", "your values set l"},
		{`{{ if .Values.a }}HOOK{{ fail "gone" }}{{ end }}`, "", `.Values.a`, "the chart then does not render: gone"},
		{
			`{{ if lookup "v1" "Pod" "" "" }}HOOK{{ end }}`, "", `lookup "v1" "Pod" "" ""`,
			"it depends on what lookup finds in the cluster",
		},
		{
			`{{ if .Capabilities.APIVersions.Has "x/v1" }}HOOK{{ end }}`, "", `.Capabilities.APIVersions.Has "x/v1"`,
			"it depends on the cluster's version or APIs",
		},
		{`{{ if and .Values.a (not .Values.a) }}HOOK{{ end }}`, "", "a", "no value was found that meets its condition"},
	} {
		result := find(t, chartWith("{a: false}", test.template), test.userValues)
		got := result.Templates[0]
		if got.Rendered || !got.Hook || got.Reason != test.reason || got.Fails != strings.HasSuffix(test.reason, "gone") ||
			len(result.Variants) > 0 {
			t.Errorf("%s: got %+v and %q", test.template, got, summaries(result))
		}
		if want := strings.Replace(test.waitsFor, ".Values.a", "a=true", 1); got.WaitsFor != want {
			t.Errorf("%s: waits for %q, want %q", test.template, got.WaitsFor, want)
		}
	}
}

func TestAnEndlessLoopBehindASwitchNeverGetsToHelm(t *testing.T) {
	const loops = `{{ if .Values.a }}HOOK{{ $n := until 9999 }}{{ range $n }}{{ range $n }}{{ range $n }}` +
		`{{ end }}{{ end }}{{ end }}{{ end }}`
	got := find(t, chartWith("{a: false}", loops), "").Templates[0]
	if got.Rendered || !got.Fails || !strings.HasSuffix(got.Reason, "the template does not end") {
		t.Errorf("got %+v", got)
	}
}

func TestMergesWhatGetsAlongAndPutsDeleteHooksFirst(t *testing.T) {
	template := `{{ if .Values.service }}` + object("Service", "service") + `{{ end }}` +
		`{{ if .Values.claim }}` + object("PersistentVolumeClaim", "claim") + `{{ end }}` +
		`{{ if eq .Values.mode "x" }}` + hook("pre-install", "hello") + `{{ else if eq .Values.mode "y" }}HOOK{{ end }}` +
		`{{ if .Values.bucket }}` + hook("post-install", "backup") + `{{ end }}`
	result := find(t, chartWith(`{service: false, claim: false, mode: none, bucket: ""}`, template), "")
	want := []string{
		summary(SwitchOn, DeleteHook, "claim=true, mode=y"),
		summary(SwitchOn, Hook, "mode=x"),
		summary(SwitchOn, Hook, "bucket=example"),
		summary(SwitchOn, NoLife, "service=true"),
	}
	if got := summaries(result); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	first := result.Variants[0]
	if got := first.SettingsFor(record.Ref{Kind: "Pod", Name: "bye"}).String(); got != "mode=y" {
		t.Errorf("the hook needs %s", got)
	}
	narrow := result.Narrow(t.Context(), first, func(v Variant) bool { return has(v.Objects, "claim") })
	if narrow.Settings.String() != "claim=true" || has(narrow.Objects, "bye") {
		t.Errorf("narrowed to %s", narrow.Settings)
	}
	if len(result.HookBranches) != 3 || result.HookBranches[0].Line == 0 {
		t.Errorf("the branches with hooks are %+v", result.HookBranches)
	}
}

func TestFillsRenamesAndSwitchesOff(t *testing.T) {
	const template = `HOOK  namespace: {{ .Values.namespaceOverride | default .Release.Namespace }}
spec:
  serviceAccountName: {{ .Values.fullnameOverride | default "account" }}
  tolerations: {{ toJson .Values.tolerations }}
  nodeSelector: {{ toJson .Values.nodeSelector }}
  imagePullSecrets:
  {{- range .Values.global.imagePullSecrets }}
    - name: {{ . }}
  {{- end }}
`
	account := "{{ if .Values.create }}" + object("ServiceAccount", "account") + "{{ end }}"
	other := "{{ if .Values.other }}" + object("Service", "other") + "{{ end }}"
	defaults := "{create: true, other: true, tolerations: [], nodeSelector: {}, global: {imagePullSecrets: []}}"
	want := []string{
		summary(SwitchOff, DeleteHook, "create=false"),
		summary(Fill, NoLife, "tolerations[0].key=example, tolerations[0].operator=Exists"),
		summary(Fill, NoLife, "global.imagePullSecrets[0]=example"),
		summary(Rename, NoLife, "namespaceOverride=example"),
		summary(Rename, NoLife, "fullnameOverride=example"),
	}
	if got := summaries(find(t, chartWith(defaults, template+account+other), "{nodeSelector: {}}")); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAChartWithNothingToSwitchOnHasNoVariant(t *testing.T) {
	result := find(t, chartWith("{a: true}", "{{ if .Values.a }}HOOK{{ end }}"), "")
	if got := result.Templates[0]; len(result.Variants) > 0 || !got.ByDefault || !got.Rendered {
		t.Errorf("got %+v and %q", got, summaries(result))
	}
}

func TestTwoHundredSwitchesTakeOneVariant(t *testing.T) {
	var template strings.Builder
	for i := range 200 {
		fmt.Fprintf(&template, "{{ if .Values.enable%d }}%s{{ end }}", i, object("ConfigMap", fmt.Sprint("map-", i)))
	}
	result := find(t, chartWith("", template.String()), "")
	if len(result.Variants) != 1 || len(result.Variants[0].Objects.Docs) != 200 {
		t.Errorf("got %d variants", len(result.Variants))
	}
}

func TestOnlyHooksLeavesTheRestAlone(t *testing.T) {
	template := "{{ if .Values.a }}HOOK{{ end }}{{ if .Values.b }}" + object("Namespace", "b") + "{{ end }}"
	result, err := Find(t.Context(), releaseOf(t, chartWith("", template), ""), Options{Kubernetes: kubernetes, OnlyHooks: true})
	must(t, err)
	if got := summaries(result); !slices.Equal(got, []string{summary(SwitchOn, DeleteHook, "a=true")}) {
		t.Errorf("got %q", got)
	}
}

func TestACancelledSearchEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	release := releaseOf(t, chartWith("", "{{ if .Values.a }}HOOK{{ end }}"), "")
	if _, err := Find(ctx, release, Options{Kubernetes: kubernetes}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestFlagsGiveTheSameValues(t *testing.T) {
	settings := Settings{
		{Path: []string{"a", "b.c/d"}, Value: true},
		{Path: []string{"list"}, Value: []any{map[string]any{"name": "x, it's {y}", "port": int64(80)}, "1"}},
		{Path: []string{"text"}, Value: "false"},
	}
	if got := PathOf(settings[0].Key()); !slices.Equal(got, settings[0].Path) {
		t.Errorf("%s is read as %q", settings[0].Key(), got)
	}
	parsed := map[string]any{}
	for _, flag := range settings.Flags() {
		name, text, _ := strings.Cut(flag, " ")
		text = strings.ReplaceAll(strings.Trim(text, "'"), `'\''`, "'")
		if name == "--set-string" {
			must(t, strvals.ParseIntoString(text, parsed))
		} else {
			must(t, strvals.ParseInto(text, parsed))
		}
	}
	if want := settings.Over(nil); !reflect.DeepEqual(parsed, want) {
		t.Errorf("%q gives %v, want %v", settings.Flags(), parsed, want)
	}
}

func TestARequiredValueMatchesThePatternOfItsSchema(t *testing.T) {
	const schema = `
-- values.schema.json --
{"properties": {"url": {"type": "string", "pattern": "^(s3://[a-z]+)?$"}}}`
	result := find(t, chartWith(`{export: false, url: ""}`, `{{ if .Values.export }}# {{ required "" .Values.url }}
HOOK{{ end }}`+schema), "")
	if got := result.Templates[0]; !got.Rendered || !strings.Contains(got.WaitsFor, "url=s3://") {
		t.Errorf("got %+v", got)
	}
}

func TestSwitchesOffAHookThatMakesWhatADeleteHookRemoves(t *testing.T) {
	runs := func(event, command string) string {
		return hook(event, event) + "spec: {containers: [{command: [" + command + "]}]}\n"
	}
	template := runs("post-delete", "kubectl, delete, secret, web-tls") +
		"{{ if .Values.certify }}" + runs("pre-install", "certify, --secret=web-tls") + "{{ end }}"
	want := []string{summary(SwitchOff, DeleteHook, "certify=false")}
	if got := summaries(find(t, chartWith("{certify: true}", template), "")); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
