//go:build linux

package scenarios_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/cli"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

// beyondRepair are the folders whose fault takes a person: a script to write, a design to change, or a migration.
var beyondRepair = []string{
	"application-without-finalizer",
	"argocd-delete-hooks-race", "cleanup-needs-crd", "csi-driver-goes-first", "daemonset-hook-not-awaited",
	"default-account-stays-patched", "field-indented-wrongly",
	"hook-only-logs-failure", "stack-removed-in-wrong-order", "upgrade-recreates-account", "upgrade-resets-field",
	"finalizer-goes-first", "version-in-selector", "webhook-blocks-uninstall",
}

// repairSample is what -short repairs: a rule, a namespace, a copy for a hook, an added hook, data, and an operator's role.
var repairSample = []string{
	"cleanup-hook-cannot-wait", "subchart-without-namespace", "hook-needs-configmap", "hook-outlives-release",
	"finalizer-outlives-operator", "statefulset-claims-stay", "operator-owner-finalizers",
}

// TestFix repairs each bug case in a copy, has git apply the diff, and runs the result.
func TestFix(t *testing.T) {
	repository := t.TempDir()
	files, err := filepath.Glob("*/scenario.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		folder := filepath.Dir(file)
		if !slices.Contains(beyondRepair, folder) && (!testing.Short() || slices.Contains(repairSample, folder)) {
			if err := os.CopyFS(filepath.Join(repository, folder), os.DirFS(folder)); err != nil {
				t.Fatal(err)
			}
			testfiles.Tree{file: onlyBugs(t, testfiles.Read(t, file))}.Write(t, repository)
		}
	}
	git := func(input string, args ...string) {
		command := exec.Command("git", args...)
		command.Dir, command.Stdin = repository, strings.NewReader(input)
		if out, err := command.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v: %s", args[0], err, out)
		}
	}
	lifecycle := func(args ...string) string {
		var out, said strings.Builder
		args = append(args, repository, "--cluster=embedded", "--pull=never", "--parallel=6", "--fail-on=warning")
		if status := cli.Run(t.Context(), cli.Streams{Out: &out, Err: &said}, args); status != 0 {
			progress := regexp.MustCompile(`(?m)^\S+/\S+: \w+( \(.*\))?\n`)
			t.Fatalf("lifecycle %s: exit status %d\n%s\n%s", args[0], status, &out, progress.ReplaceAllString(said.String(), ""))
		}
		return out.String()
	}
	git("", "init", "--quiet")
	git(lifecycle("fix", "--destroy-data"), "apply")
	lifecycle("run")
}

// onlyBugs returns a scenario file with just the cases that expect a finding, and without that.
func onlyBugs(t *testing.T, text string) string {
	var file map[string]any
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	file["cases"] = slices.DeleteFunc(file["cases"].([]any), func(item any) bool {
		fields := item.(map[string]any)
		defer delete(fields, "expect")
		return fields["expect"] == nil
	})
	changed, err := yaml.Marshal(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(changed)
}
