package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// clusterRBAC is a template with a ClusterRole for the database's pod, and its ClusterRoleBinding.
const clusterRBAC = `apiVersion: rbac.authorization.k8s.io/v1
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

// backupCRD is a CRD in a group of the chart's own. NAME stands for the chart's name.
const backupCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: backups.NAME.example.com}
spec:
  group: NAME.example.com
  scope: Namespaced
  names: {kind: Backup, plural: backups}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

// chartRepository compares a folder of 100 different charts with one chart.
func (b *bench) chartRepository(ctx context.Context) error {
	charts, err := b.writeChartRepository()
	if err != nil {
		return err
	}
	samples, err := b.measureInTurn(ctx, b.runOnEmbedded(databaseChart), b.runOnEmbedded(charts))
	if err != nil {
		return err
	}
	one := b.recordTimeAndMemory("1 chart", samples[0])
	many := b.recordTimeAndMemory("100 different charts", samples[1])
	b.compare("100 different charts ÷ one", many/one, 15, "")
	b.compare("100 different charts: memory with the clusters", summarise(samples[1]).totalBytes/1e9, 3, " GB")
	if !b.serial {
		return nil
	}
	return b.checkSerialRun(ctx, charts)
}

// writeChartRepository writes 100 copies of databaseChart under different names, and returns their folder.
// Of every five, three have cluster-scoped RBAC objects, and one of those also has a CRD.
func (b *bench) writeChartRepository() (string, error) {
	for i := range 100 {
		name := fmt.Sprintf("chart-%02d", i)
		files := map[string]string{"Chart.yaml": "{apiVersion: v2, version: 1.0.0, name: " + name + "}"}
		if i%5 < 3 {
			files["templates/rbac.yaml"] = clusterRBAC
		}
		if i%5 == 0 {
			files["crds/backup.yaml"] = strings.ReplaceAll(backupCRD, "NAME", name)
		}
		if _, err := b.copyDatabaseChart("charts/"+name, files); err != nil {
			return "", err
		}
	}
	return filepath.Join(b.dir, "charts"), nil
}

// checkSerialRun measures the charts one at a time, and fails unless the results are those of a parallel run.
func (b *bench) checkSerialRun(ctx context.Context, charts string) error {
	_, parallel, err := b.measureWithResults(ctx, b.runOnEmbedded(charts))
	if err != nil {
		return err
	}
	measured, serial, err := b.measureWithResults(ctx, b.runOnEmbedded(charts, "--parallel", "1"))
	if err != nil {
		return err
	}
	b.recordTimeAndMemory("The same, `--parallel 1`", []sample{measured})
	if !slices.Equal(parallel, serial) {
		return fmt.Errorf("side by side they give %q, and one at a time %q",
			ordered.Without(parallel, serial), ordered.Without(serial, parallel))
	}
	return nil
}

// measureWithResults measures a lifecycle command, and also returns the results in its JSON report.
func (b *bench) measureWithResults(ctx context.Context, command []string) (sample, []string, error) {
	output := filepath.Join(b.dir, "side-by-side")
	measured, err := measure(ctx, append(command, "--output", output))
	if err != nil {
		return sample{}, nil, err
	}
	results, err := readResults(filepath.Join(output, "report.json"))
	return measured, results, err
}

// readResults returns one line for each scenario of a JSON report, and one for each finding.
func readResults(file string) ([]string, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var report struct{ Scenarios []judge.Result }
	if err := json.Unmarshal(text, &report); err != nil {
		return nil, err
	}
	var lines []string
	for _, scenario := range report.Scenarios {
		lines = append(lines, fmt.Sprint(scenario.Name, " ", scenario.Verdict, " ", scenario.Caveat))
		for _, finding := range scenario.Findings {
			lines = append(lines, fmt.Sprint(scenario.Name, " ", finding.ID, " ", finding.Code, " ", finding.Severity))
		}
	}
	return lines, nil
}
