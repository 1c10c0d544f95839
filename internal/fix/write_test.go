package fix

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

func files(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		found[entry.Name()] = testfiles.Read(t, filepath.Join(dir, entry.Name()))
	}
	return found
}

func twoFiles(t *testing.T) (dir string, patches []edit.Patch) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	testfiles.Tree{"a": "old a\n", "c": "old c\n"}.Write(t, dir)
	for _, name := range []string{"a", "b", "c"} {
		patches = append(patches, edit.Patch{File: filepath.Join(dir, name), Old: files(t, dir)[name], New: "new " + name + "\n"})
	}
	return dir, patches
}

func TestWriteChangesAllFiles(t *testing.T) {
	dir, patches := twoFiles(t)
	if err := errors.Join(os.Chmod(patches[0].File, 0o400), Write(patches)); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat(patches[0].File)
	want := map[string]string{"a": "new a\n", "b": "new b\n", "c": "new c\n"}
	if got := files(t, dir); !maps.Equal(got, want) || info.Mode().Perm() != 0o400 {
		t.Errorf("got %q, and the mode %s", got, info.Mode())
	}
}

func TestOrNone(t *testing.T) {
	for want, spoil := range map[string]func(dir string, patches []edit.Patch) error{
		"c has changed since it was read": func(_ string, p []edit.Patch) error { p[2].Old = "older c\n"; return Write(p) },
		"a has changed since it was read": func(_ string, p []edit.Patch) error { p[0].Old = ""; return Write(p) },
		"cannot write": func(dir string, p []edit.Patch) error {
			p[2].File = filepath.Join(dir, "no/c")
			return Write(p)
		},
		"were put back": func(_ string, p []edit.Patch) error {
			return write(p, func(from, to string) error {
				if to == p[2].File {
					return syscall.ENOSPC
				}
				return os.Rename(from, to)
			})
		},
	} {
		dir, patches := twoFiles(t)
		before := files(t, dir)
		if err := spoil(dir, patches); err == nil || !strings.Contains(err.Error(), want) || !maps.Equal(files(t, dir), before) {
			t.Errorf("got %v and %q, want %q", err, files(t, dir), want)
		}
	}
}

func TestAnEmptyFileIsPutBack(t *testing.T) {
	dir, patches := twoFiles(t)
	testfiles.Tree{"b": ""}.Write(t, dir)
	before := files(t, dir)
	err := write(patches, func(from, to string) error {
		if to == patches[2].File {
			return syscall.ENOSPC
		}
		return os.Rename(from, to)
	})
	if err == nil || !maps.Equal(files(t, dir), before) {
		t.Errorf("got %v and %q", err, files(t, dir))
	}
}

func TestABackupThatCannotBePutBackStays(t *testing.T) {
	dir, patches := twoFiles(t)
	renames := 0
	err := write(patches, func(from, to string) error {
		renames++
		if renames > 1 {
			return syscall.EIO
		}
		return os.Rename(from, to)
	})
	if err == nil || !strings.Contains(err.Error(), "a could not be put back, and its old text is in") {
		t.Errorf("got %v", err)
	}
	if got := files(t, dir); !slices.Contains(slices.Collect(maps.Values(got)), "old a\n") {
		t.Errorf("the old text is gone: %q", got)
	}
}

func TestAWorkspaceFollowsNoLinkOut(t *testing.T) {
	dir := t.TempDir()
	testfiles.Tree{"chart/templates/a.yaml": byteOrderMark + "a\n", "library/b.yaml": "b\n"}.Write(t, dir)
	if err := errors.Join(
		os.Symlink("../library", filepath.Join(dir, "chart/charts")),
		os.Symlink("a.yaml", filepath.Join(dir, "chart/templates/inside.yaml")),
	); err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Join(dir, "chart"))
	f := newWorkspace(&scenario.Scenario{Package: scenario.Package{Chart: scenario.Chart{Ref: filepath.Join(dir, "chart")}}})
	for _, e := range []edit.Edit{
		{File: "charts/b.yaml", Line: 1, New: []string{"x"}},
		{File: "charts/new.yaml", New: []string{"x"}},
	} {
		if _, err := f.with([]edit.Edit{e}); err == nil || !strings.Contains(err.Error(), "a symbolic link leads out") {
			t.Errorf("%s: got %v", e.File, err)
		}
	}
	edited, err := f.with([]edit.Edit{{File: "templates/inside.yaml", Line: 1, Old: []string{"a"}, New: []string{"x", "a"}}})
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(f.charts["."], "templates/a.yaml")
	want := []edit.Patch{{File: file, Old: byteOrderMark + "a\n", New: byteOrderMark + "x\na\n"}}
	if !slices.Equal(edited.patches(), want) {
		t.Errorf("got %q, want %q", edited.patches(), want)
	}
}
