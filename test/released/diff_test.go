package released

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

func TestGitAppliesEachShownDiff(t *testing.T) {
	_, old := stored(t, bundledArchive)
	applied := 0
	for _, s := range old.Scenarios {
		for _, f := range judge.Judge(s.Recording, judge.Error).Findings {
			for _, diff := range f.Diffs {
				edited := gitApply(t, s.Recording.Release.Files[diff.File], diff.Lines)
				for _, e := range f.Edits {
					if e.File == diff.File && !strings.Contains(edited, strings.Join(e.New, "\n")) {
						t.Errorf("%s: the diff of %s does not write %q", s.Name, f.Check, e.New)
					}
				}
				applied++
			}
		}
	}
	if applied == 0 {
		t.Error("no finding has a diff")
	}
}

// gitApply returns a text with the hunks applied.
func gitApply(t *testing.T, text string, hunks []string) string {
	t.Helper()
	dir := t.TempDir()
	testfiles.Tree{"file": text}.Write(t, dir)
	git := exec.Command("git", "apply")
	git.Dir = dir
	git.Stdin = strings.NewReader("--- a/file\n+++ b/file\n" + strings.Join(hunks, "\n") + "\n")
	if output, err := git.CombinedOutput(); err != nil {
		t.Fatalf("git apply: %v: %s\n%s", err, output, strings.Join(hunks, "\n"))
	}
	edited, err := os.ReadFile(filepath.Join(dir, "file"))
	if err != nil {
		t.Fatal(err)
	}
	return string(edited)
}
