package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// clusterScoped is a ClusterRole for the database's pod, and its binding. CRD is a type of the chart's own, and an object of it.
const (
	clusterScoped = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ .Release.Name }}}
rules: [{apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ .Release.Name }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}}
subjects: [{kind: ServiceAccount, name: default, namespace: {{ .Release.Namespace }}}]
`
	crd = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: backups.NAME.example.com}
spec:
  group: NAME.example.com
  scope: Namespaced
  names: {kind: Backup, plural: backups}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`
)

// repository measures 100 charts of different names, and holds that they give the same findings one at a time.
func (b *bench) repository(ctx context.Context) error {
	for i := range 100 {
		name := fmt.Sprintf("chart-%02d", i)
		files := map[string]string{"Chart.yaml": "{apiVersion: v2, version: 1.0.0, name: " + name + "}"}
		if i%5 < 3 {
			files["templates/rbac.yaml"] = clusterScoped
		}
		if i%5 == 0 {
			files["crds/backup.yaml"] = strings.ReplaceAll(crd, "NAME", name)
		}
		if _, err := b.changedChart("charts/"+name, func(dir string) error { return writeFiles(dir, files) }); err != nil {
			return err
		}
	}
	charts, report := filepath.Join(b.dir, "charts"), filepath.Join(b.dir, "side-by-side")
	samples, err := b.inTurn(ctx, b.embedded(databaseChart), b.embedded(charts))
	if err != nil {
		return err
	}
	one, many := b.record("1 chart", samples[0], true), b.record("100 different charts", samples[1], true)
	b.compare("100 different charts ÷ one", many/one, 15, "")
	b.compare("100 different charts: memory with the clusters", summarise(samples[1]).totalBytes/1e9, 3, " GB")
	if !b.serial {
		return nil
	}
	var findings [2][]string
	for i, command := range [][]string{b.embedded(charts), b.embedded(charts, "--parallel", "1")} {
		s, err := measure(ctx, append(command, "--output", report))
		if findings[i], err = findingsIn(filepath.Join(report, "report.json"), err); err != nil {
			return err
		} else if i > 0 {
			b.record("The same, `--parallel 1`", []sample{s}, true)
		}
	}
	if !slices.Equal(findings[0], findings[1]) {
		return fmt.Errorf("side by side they give %q, and one at a time %q", ordered.Without(findings[0], findings[1]), ordered.Without(findings[1], findings[0]))
	}
	return nil
}

// findingsIn returns each scenario's verdict, caveat and findings, unless the run that wrote the report failed.
func findingsIn(file string, failure error) (all []string, _ error) {
	var report struct{ Scenarios []judge.Result }
	text, err := os.ReadFile(file)
	if err := cmp.Or(failure, err, json.Unmarshal(text, &report)); err != nil {
		return nil, err
	}
	for _, s := range report.Scenarios {
		all = append(all, fmt.Sprint(s.Name, " ", s.Verdict, " ", s.Caveat))
		for _, f := range s.Findings {
			all = append(all, fmt.Sprint(s.Name, " ", f.ID, " ", f.Code, " ", f.Severity))
		}
	}
	return all, nil
}

func writeFiles(dir string, files map[string]string) (err error) {
	for name, text := range files {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
	return err
}

func (b *bench) probes(ctx context.Context) error {
	samples, err := b.inTurn(ctx, b.embedded(databaseChart), b.embedded(databaseChart, "--probes", "all"))
	if err != nil {
		return err
	}
	usual, all := b.record("The default run", samples[0], false), b.record("`--probes all`", samples[1], true)
	b.compare("`--probes all` ÷ the default run", all/usual, 3, "")
	return nil
}

func (b *bench) sidecar(ctx context.Context) error {
	const sidecar = "        - {name: relay, image: localhost/lifecycle-toolbox:1, command: [bash, -c, \"trap 'exit 0' TERM; sleep infinity & wait\"]}\n"
	dir, err := b.changedChart("sidecar", func(dir string) error {
		text, err := os.ReadFile(filepath.Join(dir, "templates/cleanup.yaml"))
		return errors.Join(err, writeFiles(dir, map[string]string{
			"templates/cleanup.yaml": string(text) + sidecar,
			"scenario.yaml":          "{chart: ., expect: [{check: hook-failed, code: sidecar}, {check: uninstall-failed}]}",
		}))
	})
	if err != nil {
		return err
	}
	samples, err := b.inTurn(ctx, b.embedded(databaseChart), b.embedded(dir))
	if err != nil {
		return err
	}
	without, with := b.record("A hook", samples[0], false), b.record("The same with a sidecar that never ends", samples[1], false)
	b.compare("A hook whose sidecar never ends ÷ the same without it", with/without, 4, "")
	return nil
}

func (b *bench) leftovers(ctx context.Context) error {
	scenario := filepath.Join(b.dir, "leftovers/scenario.yaml")
	chart, err := filepath.Abs("bench/charts/objects")
	if err := errors.Join(err, writeFiles(b.dir, map[string]string{"leftovers/scenario.yaml": fmt.Sprintf("{chart: %q, values: {stay: true}, expect: [{check: keep-policy}]}", chart)})); err != nil {
		return err
	}
	samples, err := b.inTurn(ctx, b.embedded(scenario, "--set", "count=200"), b.embedded(scenario, "--set", "count=2000"))
	if err != nil {
		return err
	}
	for _, s := range samples {
		for i := range s {
			s[i].seconds = s[i].cpu
		}
	}
	few, many := b.record("200 leftovers, CPU time", samples[0], false), b.record("2,000 leftovers, CPU time", samples[1], true)
	b.compare("2,000 leftovers ÷ 200, in CPU time", many/few, 10, "")
	return nil
}
