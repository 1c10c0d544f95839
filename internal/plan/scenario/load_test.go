package scenario_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/pkg/record"
)

type (
	tree   = testfiles.Tree
	values = map[string]any
)

func chart(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" }

func load(t *testing.T, overrides scenario.Overrides, paths ...string) []*scenario.Scenario {
	t.Helper()
	scenarios, err := scenario.Load(paths, overrides)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range scenarios {
		if s.Err != nil {
			t.Fatalf("%s: %v", s.Name, s.Err)
		}
	}
	return scenarios
}

func equal(t *testing.T, got, want any, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestVersion1Sample(t *testing.T) {
	dir, err := filepath.Abs("testdata/v1")
	if err != nil {
		t.Fatal(err)
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	want := &scenario.Scenario{
		Name: "v1/bug", File: in("scenario.yaml"),
		Description: "The cleanup hook waits for claims that it may not watch.", Report: "https://example.com/issues/1",
		Package: scenario.Package{
			Chart: scenario.Chart{Ref: in("chart")}, Release: "shop", Namespace: "tenant-{random}",
			Values: values{"replicas": 2.0, "ha": true, "port": int64(8080)},
		},
		Installer:  "helm",
		Images:     map[string]string{"*clastix/kubectl*": "localhost/lifecycle-toolbox:1"},
		LoadImages: []string{"localhost/operator:dev"},
		Workloads:  "simulated", NoStandInCRDs: true,
		Only:      scenario.Only{Cluster: "kind", Helm: ">=3.19", Kubernetes: ">=1.30"},
		Install:   scenario.Install{NoWait: true},
		Uninstall: scenario.Uninstall{Wait: true, NoHooks: true, Cascade: "foreground", KeepHistory: true},
		Requires: []scenario.Package{
			{Manifests: []string{in("crds")}},
			{Chart: scenario.Chart{Ref: in("operator")}, Namespace: "operators"},
			{
				Chart:   scenario.Chart{Ref: "db", Repo: "https://charts.example.com", Version: "1.10"},
				Release: "db", Values: values{"size": 1.0},
			},
		},
		AfterInstall: []scenario.Step{
			{Manifests: []string{in("claims.yaml")}, Fate: record.FateKept},
			{WaitFor: "StatefulSet/shop-db"},
			{Patch: "Setting/confirm-delete", With: values{"value": "true"}},
		},
		Probes: []record.Probe{record.ProbeReinstall, record.ProbeUpgrade},
		UpgradeFrom: &scenario.Package{
			Chart:  scenario.Chart{Ref: in("old-chart")},
			Values: values{"replicas": 2.0, "ha": false, "port": int64(8080)},
		},
		Policy: record.Policy{
			Severity: map[string]string{"leftover-pvc": "warning"},
			Allow: []record.Rule{
				{Check: "leftover-pvc", Object: "PersistentVolumeClaim/backup-*", Reason: "Backups outlive the release."},
			},
			Expect: []record.Rule{{Check: "rbac-denied", Object: "Job/shop-cleanup", Message: "watch"}, {Check: "hook-log"}},
		},
	}
	fixed := *want
	fixed.Name, fixed.Policy.Expect = "v1/fixed", nil
	fixed.Values = values{"replicas": 2.0, "ha": true, "port": int64(8080), "cleanup": values{"watch": true}}
	fixed.UpgradeFrom = &scenario.Package{
		Chart:  want.UpgradeFrom.Chart,
		Values: values{"replicas": 2.0, "ha": false, "port": int64(8080), "cleanup": values{"watch": true}},
	}

	equal(t, load(t, scenario.Overrides{}, dir), []*scenario.Scenario{want, &fixed},
		cmpopts.EquateEmpty(), cmpopts.IgnoreFields(scenario.Scenario{}, "Target", "Inputs"))
}

func TestLayers(t *testing.T) {
	dir := tree{
		".lifecycle.yaml":  "values: {outside: true}",
		"repo/.git/HEAD":   "",
		"repo/base.yaml":   "from: {file: root}",
		"repo/claims.yaml": "",
		"repo/.lifecycle.yaml": "namespace: root\nrelease: root\ninstall: {wait: false}\nvaluesFiles: [base.yaml]\n" +
			"values: {a: {root: 1, by: root}, list: [1, 2]}\nallow: [{check: leftover}]\n" +
			"afterInstall: [{manifests: [claims.yaml]}]\nprobes: all",

		"repo/charts/shop/Chart.yaml": chart("shop"),
		"repo/charts/shop/.lifecycle.yml": "release: near\nvalues: {a: {near: 1, by: near}}\n" +
			"allow: [{check: hook-log, reason: Noise.}]",

		"repo/tests/bug/case.yaml": "a: {by: case-file}",
		"repo/tests/bug/scenario.yaml": `chart: ../../charts/shop
install: {hooks: false}
values: {list: [3]}
cases:
  - name: plain
  - {name: own, namespace: own, valuesFiles: [case.yaml], probes: [], afterInstall: []}`,
	}.Enter(t)

	got := load(t, scenario.Overrides{}, "repo/tests/bug")
	plain, own := got[0], got[1]
	equal(t, plain.Values, values{
		"from": values{"file": "root"}, "a": values{"root": 1.0, "near": 1.0, "by": "near"}, "list": []any{3.0},
	})
	equal(t, []string{plain.Namespace, plain.Release, own.Namespace}, []string{"root", "near", "own"})
	equal(t, plain.Install, scenario.Install{NoHooks: true})
	equal(t, plain.Policy.Allow, []record.Rule{
		{Check: "leftover", Reason: "no reason given"}, {Check: "hook-log", Reason: "Noise."},
	})
	equal(t, plain.AfterInstall, []scenario.Step{{Manifests: []string{filepath.Join(dir, "repo/claims.yaml")}}})
	equal(t, plain.Probes, catalog.SelectableProbes())

	equal(t, own.Values, values{"a": values{"root": 1.0, "near": 1.0, "by": "case-file"}, "list": []any{3.0}})
	equal(t, len(own.Probes)+len(own.AfterInstall), 0)

	flags := scenario.Overrides{Namespace: "flag", Set: []string{"a.by=flag"}, Probes: []string{"retry"}}
	flagged := load(t, flags, "repo/tests/bug")[1]
	equal(t, flagged.Namespace, "flag")
	equal(t, flagged.Values["a"], values{"root": 1.0, "near": 1.0, "by": "flag"})
	equal(t, flagged.Probes, []record.Probe{record.ProbeRetry})
}

func TestValuesAreHelms(t *testing.T) {
	const text = `int: 10000000
tag: 1.10
quoted: "1.10"
octal: 0644
old: {a: yes, b: "yes", on: off}
gone: null
flow: {empty: , list: [a b, ~]}
date: 2024-01-02
folded: >
  one
   two

  three
base: &base {x: 1}
merged: {<<: *base, z: 2}
`
	want := values{
		"int": 1e7, "tag": 1.1, "quoted": "1.10", "octal": 420.0, "old": values{"a": true, "b": "yes", "true": false}, "gone": nil,
		"flow": values{"empty": nil, "list": []any{"a b", nil}}, "date": "2024-01-02", "folded": "one\n two\n\nthree\n",
		"base": values{"x": 1.0}, "merged": values{"x": 1.0, "z": 2.0},
	}
	tree{
		"shop/Chart.yaml": chart("shop"), "values.yaml": text,
		"inline.yaml": "chart: shop\nvalues:\n  " + strings.ReplaceAll(text, "\n", "\n  "),
	}.Enter(t)
	equal(t, load(t, scenario.Overrides{ValuesFiles: []string{"values.yaml"}}, "shop")[0].Values, want)
	equal(t, load(t, scenario.Overrides{}, "inline.yaml")[0].Values, want)
}

func TestFlagsGoOnTopInHelmsOrder(t *testing.T) {
	server := httptest.NewServer(http.FileServer(http.Dir(tree{
		"a/Chart.yaml": chart("a"), "b/Chart.yaml": chart("b"),
		"one.yaml": "list: [{name: x, port: 1}]\nby: one\ndrop: {me: 1}", "remote.yaml": "remote: true",
	}.Enter(t))))
	defer server.Close()
	got := load(t, scenario.Overrides{
		ValuesFiles: []string{"one.yaml", "-", server.URL + "/remote.yaml"}, Stdin: strings.NewReader("by: stdin"),
		SetString: []string{"n=1"}, Set: []string{"list[0].port=2,drop=null", "n=3"},
	}, "a", "b")
	want := values{"list": []any{values{"name": "x", "port": int64(2)}}, "by": "stdin", "remote": true, "drop": nil, "n": "1"}
	equal(t, got[0].Values, want)

	got[0].Values["list"].([]any)[0].(values)["name"] = "changed"
	equal(t, got[1].Values, want)
}

func TestRemoteCharts(t *testing.T) {
	dir := tree{"repositories.yaml": "repositories:\n- name: stable\n  url: https://charts.example.com"}.Enter(t)
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(dir, "repositories.yaml"))
	for ref, repo := range map[string]string{
		"oci://registry.example/charts/shop": "", "stable/shop": "", "shop": "https://charts.example.com",
	} {
		s := load(t, scenario.Overrides{Repo: repo, Version: "1.2.3", UpgradeFrom: "1.1.0"}, ref)[0]
		equal(t, s.Name, "shop")
		equal(t, s.Chart, scenario.Chart{Ref: ref, Repo: repo, Version: "1.2.3"})
		equal(t, s.UpgradeFrom.Chart, scenario.Chart{Ref: ref, Repo: repo, Version: "1.1.0"})
		equal(t, s.Probes, []record.Probe{record.ProbeUpgrade})
	}
}

func TestBadArguments(t *testing.T) {
	tree{
		"shop/Chart.yaml": chart("shop"), "empty/README.md": "", "list.yaml": "# values\n- a", "my-values.yaml": "replicas: 2",
	}.Enter(t)
	for want, given := range map[string]struct {
		path string
		scenario.Overrides
	}{
		"charts/shop: no such file or folder":                                            {path: "charts/shop"},
		`stable/shop: no such file or folder, and Helm has no repository named "stable"`: {path: "stable/shop"},
		"my-values.yaml is not a scenario; if it holds values, give it with -f":          {path: "my-values.yaml"},
		"empty: there is no Chart.yaml":                                                  {path: "empty"},
		"nope.yaml: no such file": {
			"shop", scenario.Overrides{ValuesFiles: []string{"nope.yaml"}},
		},
		"list.yaml:2: a values file must be a mapping, not a list": {
			"shop", scenario.Overrides{ValuesFiles: []string{"list.yaml"}},
		},
		`--set replicas: key "replicas" has no value`: {
			"shop", scenario.Overrides{Set: []string{"replicas"}},
		},
		`--set db.password=...: what follows a comma is not KEY=VALUE; write a comma within a value as \,`: {
			"shop", scenario.Overrides{Set: []string{"db.password=blue,horse"}},
		},
		`unknown probe "neighbor"; did you mean "neighbour"?`: {
			"shop", scenario.Overrides{Probes: []string{"neighbor"}},
		},
		`unknown installer "kubectl"; it is one of: helm, flux, argocd, template`: {
			"shop", scenario.Overrides{Installer: "kubectl"},
		},
		`"My_Space" is not a namespace`: {
			"shop", scenario.Overrides{Namespace: "My_Space"},
		},
		`"Shop" is not a release name`: {
			"shop", scenario.Overrides{Release: "Shop"},
		},
	} {
		if _, err := scenario.Load([]string{given.path}, given.Overrides); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestInvalidScenarioFailsAlone(t *testing.T) {
	tree{
		"broken-ci/Chart.yaml": chart("broken-ci"), "broken-ci/ci/bad-values.yaml": "a: 1\n\tb: 2", "broken-ci/ci/good-values.yaml": "",
		"cases/scenario.yaml":      "manifests: [objects]\ncases:\n  - name: good\n  - name: bad\n    valuesFiles: [gone.yaml]",
		"cases/objects/a.yaml":     "{apiVersion: v1, kind: Secret, metadata: {name: a}}",
		"defaults/Chart.yaml":      chart("defaults"),
		"defaults/.lifecycle.yaml": "\nalow: []",
		"no-chart/scenario.yaml":   "\n\nchart: .",
		"nothing/scenario.yaml":    "",
		"twice/Chart.yaml":         chart("twice"), "twice/.lifecycle.yaml": "", "twice/.lifecycle.yml": "",
	}.Enter(t)
	scenarios, err := scenario.Load([]string{"."}, scenario.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, s := range scenarios {
		got[s.Name] = ""
		if s.Err != nil {
			got[s.Name] = filepath.ToSlash(s.Err.Error())
		}
	}
	equal(t, got, map[string]string{
		"broken-ci/bad":  "broken-ci/ci/bad-values.yaml:2: this line is indented with a tab; YAML takes only spaces",
		"broken-ci/good": "",
		"cases/good":     "",
		"cases/bad":      "cases/scenario.yaml:5: gone.yaml: no such file or folder",
		"defaults":       `defaults/.lifecycle.yaml:2: unknown key "alow"; did you mean "allow"?`,
		"no-chart":       "no-chart/scenario.yaml:3: . is not a chart: it has no Chart.yaml",
		"nothing":        `nothing/scenario.yaml: there is nothing to install: give "chart", "manifests" or "releases"`,
		"twice":          "twice/.lifecycle.yml: there is also a .lifecycle.yaml in this folder; keep one of the two",
	})
}
