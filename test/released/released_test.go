package released

import (
	"archive/zip"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var update = flag.Bool("update", false, "rewrite testdata/judged.txt")

const (
	bundledArchive = "testdata/bundled-v1.zip"
	stacksArchive  = "testdata/stacks-v1.zip"
)

var archives = []string{bundledArchive, stacksArchive}

// stored unpacks an archive of an --output folder, and loads its report.
func stored(t *testing.T, name string) (dir string, r *report.Report) {
	t.Helper()
	archive, err := zip.OpenReader(name)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = archive.Close() }()
	dir = t.TempDir()
	if err := os.CopyFS(dir, archive); err != nil {
		t.Fatal(err)
	}
	if r, err = report.Load(dir); err != nil {
		t.Fatal(err)
	}
	return dir, r
}

// A change to this file is a change to what users read, and must be meant.
func TestJudgedIsCurrent(t *testing.T) {
	_, old := stored(t, bundledArchive)
	var text strings.Builder
	for _, s := range old.Scenarios {
		result := judge.Judge(s.Recording, judge.Error)
		if result.Verdict != s.Verdict {
			t.Errorf("%s: the verdict was %s, and is %s", s.Name, s.Verdict, result.Verdict)
		}
		fmt.Fprintf(&text, "== %s: %s (%s)\n", result.Name, result.Verdict, result.Caveat)
		for _, f := range result.Findings {
			fmt.Fprintf(&text, "%s %s %s, probe %q, caused by %q\n%s\n%s\n%s:%d %s\n\n",
				f.Severity, f.Check, f.Object, f.Probe, f.CausedBy,
				f.Message, strings.Join(f.Evidence, "\n"), f.Source.File, f.Source.Line, f.Fix)
		}
		for _, line := range result.Unchecked {
			fmt.Fprintln(&text, "unchecked:", line)
		}
	}
	testfiles.CheckGenerated(t, "testdata/judged.txt", text.String(), *update)
}

func TestAnEntryThatMatchedStillMatches(t *testing.T) {
	_, old := stored(t, bundledArchive)
	for _, s := range old.Scenarios {
		s.Recording.Policy = record.Policy{}
		for _, f := range s.Findings {
			rule := record.Rule{Check: f.Check, Object: f.Object.String(), Message: f.Message}
			s.Recording.Policy.Allow = append(s.Recording.Policy.Allow, rule)
		}
		if unused := judge.Judge(s.Recording, judge.Error).UnusedAllow; len(unused) > 0 {
			t.Errorf("%s: nothing matches %+v", s.Name, unused)
		}
	}
}
