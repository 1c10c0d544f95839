//go:build unix

package rundir

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyEndedRunsAreAbandoned(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	live, err := New()
	check(t, err)
	dead, err := New()
	check(t, err)
	check(t, os.MkdirAll(filepath.Join(dead.Path, "read-only", "inner"), 0o700))
	check(t, os.Chmod(filepath.Join(dead.Path, "read-only"), 0o500))
	check(t, dead.Keep())
	check(t, dead.Release())

	// Look-alikes that are the user's: a folder with no lock, and a link to one with a lock.
	unlocked, target := filepath.Join(temp, prefix+"1", "notes"), filepath.Join(temp, "target", lockName)
	for _, file := range []string{unlocked, target} {
		check(t, os.Mkdir(filepath.Dir(file), 0o700))
		check(t, os.WriteFile(file, nil, 0o600))
	}
	check(t, os.Symlink("target", filepath.Join(temp, prefix+"2")))

	found, err := LockAbandoned()
	check(t, err)
	if len(found) != 1 || found[0].Path != dead.Path || !found[0].Kept() {
		t.Fatalf("found %v, want only the kept %s", found, dead.Path)
	}
	check(t, found[0].Remove())
	if _, err := os.Stat(dead.Path); err == nil {
		t.Error("the dead run's folder is still there")
	}
	for _, path := range []string{live.Path, unlocked, target} {
		_, err := os.Stat(path)
		check(t, err)
	}
}

func removeAbandoned(t *testing.T) {
	found, _ := LockAbandoned()
	for _, dir := range found {
		if err := dir.Remove(); err != nil {
			t.Error(err)
		}
	}
}

func useNewFolder() error {
	dir, err := New()
	if err != nil {
		return err
	}
	file := filepath.Join(dir.Path, "file")
	return errors.Join(os.WriteFile(file, nil, 0o600), os.Remove(file), dir.Remove())
}

func TestSweepingNeverTakesANewFolder(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			for range 200 {
				removeAbandoned(t)
				if err := useNewFolder(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	runs.Wait()
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
