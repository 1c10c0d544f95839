package repository

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

func run(t *testing.T, args ...string) {
	t.Helper()
	author := []string{"-c", "user.name=test", "-c", "user.email=test@example.com"}
	if _, err := git(t.Context(), ".", append(author, args...)...); err != nil {
		t.Fatal(err)
	}
}

func commit(t *testing.T) {
	t.Helper()
	run(t, "add", "-A")
	run(t, "commit", "-m", "change")
}

func repository(t *testing.T) string {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	dir := testfiles.Tree{
		"charts/.lifecycle.yaml":     "",
		"charts/plain/Chart.yaml":    "name: plain",
		"charts/plain/values.yaml":   "a: 1",
		"charts/plain-2/Chart.yaml":  "name: plain-2",
		"charts/linked/charts/.keep": "",
		"charts/depends/Chart.yaml":  "dependencies: [{name: middle, repository: 'file://../../lib/middle'}]",
		"lib/middle/Chart.yaml":      "dependencies: [{name: base, repository: 'file://../base'}]",
		"lib/base/Chart.yaml":        "name: base",
		"overlay/kustomization.yaml": "resources: [../deploy]",
		"deploy/pod.yaml":            "",
	}.Enter(t)
	err := errors.Join(os.Symlink("../../../lib/base", "charts/linked/charts/base"), os.Symlink(".", "lib/base/loop"))
	if err != nil {
		t.Fatal(err)
	}
	run(t, "init", "-b", "main")
	commit(t)
	run(t, "checkout", "-b", "work")
	return dir
}

func TestAffect(t *testing.T) {
	write := func(name string) func(*testing.T) {
		return func(t *testing.T) { testfiles.Tree{name: "changed"}.Write(t, ".") }
	}
	for name, test := range map[string]struct {
		change func(*testing.T)
		want   string
	}{
		"unrelated":   {write("README.md"), ""},
		"uncommitted": {write("charts/plain/values.yaml"), "charts/plain"},
		"untracked":   {write("charts/plain-2/é x.yaml"), "charts/plain-2"},
		"library":     {write("lib/base/_helpers.tpl"), "charts/linked charts/depends"},
		"base":        {write("deploy/pod.yaml"), "overlay"},
		"moved": {func(t *testing.T) {
			run(t, "mv", "charts/plain/values.yaml", "charts/plain-2")
			commit(t)
		}, "charts/plain charts/plain-2"},
		"defaults removed": {func(t *testing.T) {
			run(t, "rm", "charts/.lifecycle.yaml")
		}, "charts/plain charts/plain-2 charts/linked charts/depends"},
		"the target moved on": {func(t *testing.T) {
			run(t, "checkout", "main")
			write("charts/plain/values.yaml")(t)
			commit(t)
			run(t, "checkout", "work")
		}, ""},
		"the remote's branch comes first": {func(t *testing.T) {
			run(t, "update-ref", "refs/remotes/origin/main", "HEAD")
			run(t, "checkout", "main")
			write("charts/plain/values.yaml")(t)
			commit(t)
		}, "charts/plain"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := repository(t)
			test.change(t)
			files, err := ChangesSince(t.Context(), "charts", "origin", "main")
			if err != nil {
				t.Fatal(err)
			}
			got := slices.DeleteFunc([]string{"charts/plain", "charts/plain-2", "charts/linked", "charts/depends", "overlay"},
				func(input string) bool { return !files.Affect([]string{filepath.Join(dir, input)}) })
			if strings.Join(got, " ") != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestUnknownBranch(t *testing.T) {
	_, err := ChangesSince(t.Context(), repository(t), "origin", "master")
	if err == nil || !strings.Contains(err.Error(), "origin/master or master; check --target-branch") {
		t.Errorf("got %v", err)
	}
}
