package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

// Each run in this file and the next starts an embedded cluster, so each test makes the most of its runs.

// leaky is a hook object that stays, under a name that differs in every run.
const leaky = `{{- if .Values.leak }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: note-{{ .Release.Namespace }}
  namespace: {{ .Release.Namespace }}
  annotations: {helm.sh/hook: post-install}
{{- end }}`

func shop(dir string) tree {
	return tree{dir + "/Chart.yaml": chart("shop"), dir + "/templates/settings.yaml": configMap, dir + "/templates/note.yaml": leaky}
}

func TestRunFolder(t *testing.T) {
	dir := enter(t, shop("charts/shop"))
	tree{
		".lifecycle.yaml":                  "allow: [{check: dead-webhook, reason: Never used.}]",
		"charts/shop/ci/clean-values.yaml": "", "charts/shop/ci/leaky-values.yaml": "leak: true",
		"charts/invalid/scenario.yaml":   "chart: gone",
		"charts/kind-only/scenario.yaml": "{chart: ../shop, only: {cluster: kind}}",
		"charts/lookup/Chart.yaml":       chart("lookup") + `kubeVersion: ">=1.29.0-0"`,
		"charts/lookup/templates/cm.yaml": configMap +
			`data: {uid: {{ (lookup "v1" "Namespace" "" "kube-system").metadata.uid | quote }}}`,
	}.Write(t, dir)
	t.Setenv("GITHUB_ACTIONS", "true")
	t.Setenv("GITHUB_STEP_SUMMARY", "summary.md")

	got := lifecycle(t, 1, "run charts --parallel 4 --output out")
	equal(t, verdicts(t, testfiles.Read(t, "out/report.json")),
		[]string{"invalid fail", "kind-only skipped", "lookup pass", "shop/clean pass", "shop/leaky fail"})
	contains(t, got.out, "leftover-hook", "templates/note.yaml")
	equal(t, strings.Count(got.out, "dead-webhook"), 1)
	contains(t, got.err, "::error ", "file=charts/shop/templates/note.yaml")
	contains(t, testfiles.Read(t, "summary.md"), "leftover-hook")
	for _, name := range []string{"xml", "sarif", "md", "html"} {
		contains(t, testfiles.Read(t, "out/report."+name), "leftover-hook")
	}

	equal(t, verdicts(t, lifecycle(t, 1, "check out --format json").out),
		[]string{"kind-only skipped", "lookup pass", "shop/clean pass", "shop/leaky fail"})
	lifecycle(t, 0, "check out/recordings/shop-clean.json")
	lifecycle(t, 3, "check out/recordings/kind-only.json")
}

func TestAcceptedFindingsPassAndNewOnesFail(t *testing.T) {
	dir := enter(t, shop("shop"))
	const before = "# Ours.\nvalues: {leak: true}\n"
	tree{"shop/.lifecycle.yaml": before}.Write(t, dir)
	lifecycle(t, 0, "init shop --accept")
	equal(t, testfiles.Read(t, "shop/.lifecycle.yaml"),
		before+"allow:\n  - {check: leftover-hook, code: lasting, object: ConfigMap/note-*, reason: Known fault; not fixed yet.}\n")

	tree{
		"shop/ci/new-values.yaml": "more: true", "shop/ci/old-values.yaml": "",
		"shop/templates/more.yaml": strings.NewReplacer("leak", "more", "note-", "more-").Replace(leaky),
	}.Write(t, dir)
	equal(t, verdicts(t, lifecycle(t, 1, "run shop --parallel 2 --format json").out), []string{"shop/new fail", "shop/old pass"})
}

// watcher calls act when text is first written to it.
type watcher struct {
	seen strings.Builder
	text string
	act  func()
}

func (w *watcher) Write(p []byte) (int, error) {
	if strings.Contains(string(p), w.text) {
		w.act()
	}
	return w.seen.Write(p)
}

func TestSignalReportsWhatFinishedAndLeavesNothing(t *testing.T) {
	dir := enter(t, shop("shop"))
	tree{"scenario.yaml": `chart: shop
cases:
  - name: quick
  - {name: endless, afterInstall: [{waitFor: Secret/never}]}
  - name: unreached`}.Write(t, dir)
	// Not t.TempDir: the cluster's sockets need a short path.
	temp, err := os.MkdirTemp("", "t")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", temp)
	t.Cleanup(func() { equal(t, os.RemoveAll(temp), nil) })

	var out strings.Builder
	progress := &watcher{text: "endless: afterInstall", act: sync.OnceFunc(func() {
		equal(t, syscall.Kill(os.Getpid(), syscall.SIGTERM), nil)
	})}
	args := strings.Fields("run . --parallel 1 --format json --output out --timeout 60s")
	if status := Run(t.Context(), Streams{Out: &out, Err: progress}, args); status != 143 {
		t.Fatalf("exit status %d, want 143:\n%s", status, &progress.seen)
	}
	var want []string
	for _, outcome := range []string{"quick pass", "endless inconclusive", "unreached inconclusive"} {
		want = append(want, fmt.Sprintf("%s/%s", filepath.Base(dir), outcome))
	}
	equal(t, verdicts(t, out.String()), want)
	equal(t, testfiles.Read(t, "out/report.json"), out.String())
	left, err := filepath.Glob(filepath.Join(temp, "*", "*"))
	if err != nil || len(left) > 0 {
		t.Errorf("left behind: %v %v", left, err)
	}
}
