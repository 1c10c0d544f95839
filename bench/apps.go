package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

// In these files NAME stands for an app's name, and GROUP for its namespace.
const (
	appKustomization = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: NAME, namespace: flux-system}
spec:
  path: ./apps/GROUP/NAME/app
  prune: true
  targetNamespace: GROUP
  sourceRef: {kind: GitRepository, name: flux-system}
  postBuild: {substitute: {APP: NAME}}
`
	appRelease = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: NAME}
spec:
  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}
  valuesFrom: [{kind: ConfigMap, name: NAME}]
  values: {host: "${APP}.example.com"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: NAME}
data: {values.yaml: "replicas: 2"}
`
	rootKustomization = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec: {path: ./apps, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}
`
)

// manyApps compares "lifecycle list" on a Flux repository of 500 apps with one of 50.
func (b *bench) manyApps(ctx context.Context) error {
	var commands [][]string
	for _, count := range []int{50, 500} {
		dir := filepath.Join(b.dir, fmt.Sprint("apps-", count))
		if err := writeFiles(dir, fluxRepository(count)); err != nil {
			return err
		}
		commands = append(commands, []string{b.lifecycle, "list", dir})
	}
	samples, err := b.measureInTurn(ctx, commands...)
	if err != nil {
		return err
	}
	few := b.recordTime("`list`, 50 apps of Flux", samples[0])
	many := b.recordTimeAndMemory("`list`, 500 apps of Flux", samples[1])
	b.compare("`list`: 500 apps ÷ 50", many/few, 10, "")
	return nil
}

// fluxRepository returns the files of a repository with a Kustomization for each app, and ten apps in each namespace.
// Nine of those depend on the first.
func fluxRepository(count int) map[string]string {
	files := map[string]string{
		".git/HEAD": "", "chart/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "cluster/apps.yaml": rootKustomization,
	}
	for i := range count {
		name, group := fmt.Sprint("app-", i), fmt.Sprint("group-", i/10)
		fill := strings.NewReplacer("NAME", name, "GROUP", group).Replace
		kustomization := fill(appKustomization)
		if i%10 == 0 {
			files[fill("apps/GROUP/kustomization.yaml")] = "resources:\n"
		} else {
			kustomization += fmt.Sprintf("  dependsOn: [{name: app-%d}]\n", i/10*10)
		}
		files[fill("apps/GROUP/kustomization.yaml")] += fill("  - NAME/ks.yaml\n")
		files[fill("apps/GROUP/NAME/ks.yaml")] = kustomization
		files[fill("apps/GROUP/NAME/app/kustomization.yaml")] = "resources: [release.yaml]\n"
		files[fill("apps/GROUP/NAME/app/release.yaml")] = fill(appRelease)
	}
	return files
}
