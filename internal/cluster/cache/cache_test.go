package cache

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func exists(dir string) error {
	_, err := os.Stat(dir)
	return err
}

func TestSweepTakesOnlyWhatNobodyIsFilling(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	dir, err := Dir()
	if err != nil {
		t.Fatal(err)
	}
	dead, live := filepath.Join(dir, Images, "dead"+partialSuffix), filepath.Join(dir, Images, "live")
	if err := os.MkdirAll(filepath.Join(dead, "root"), 0o700); err != nil {
		t.Fatal(err)
	}
	var removed []string
	err = Ensure(t.Context(), live, exists, func(string) (err error) {
		removed, err = RemovePartial()
		return err
	})
	if err != nil || !slices.Equal(removed, []string{dead}) || exists(dead) == nil || exists(live) != nil {
		t.Errorf("Ensure: %v; removed %q; the dead one: %v; the live one: %v", err, removed, exists(dead), exists(live))
	}
}

func TestAFailedFillLeavesNoEntry(t *testing.T) {
	entry, failure := filepath.Join(t.TempDir(), "entry"), errors.New("cut short")
	err := Ensure(t.Context(), entry, exists, func(string) error { return failure })
	if !errors.Is(err, failure) || exists(entry) == nil || exists(entry+partialSuffix) == nil {
		t.Errorf("got %v; the entry: %v; its partial: %v", err, exists(entry), exists(entry+partialSuffix))
	}
}
