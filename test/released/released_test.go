package released

import (
	"archive/zip"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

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

// Code scanning would close each alert whose fingerprint changes, and open another.
func TestSARIFFingerprintsStay(t *testing.T) {
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) { testFingerprints(t, archive) })
	}
}

func testFingerprints(t *testing.T, archive string) {
	fingerprints := func(sarif string) (all []string) {
		var log struct {
			Runs []struct {
				Results []struct {
					RuleID              string
					PartialFingerprints map[string]string
				}
			}
		}
		if err := json.Unmarshal([]byte(sarif), &log); err != nil {
			t.Fatal(err)
		}
		for _, result := range log.Runs[0].Results {
			all = append(all, fmt.Sprint(result.RuleID, result.PartialFingerprints))
		}
		return all
	}
	dir, loaded := stored(t, archive)
	want := fingerprints(testfiles.Read(t, filepath.Join(dir, "report.sarif")))
	var again []report.Scenario
	for _, s := range loaded.Scenarios {
		s.Result = judge.Judge(s.Recording, judge.Error)
		again = append(again, s)
	}
	for name, r := range map[string]*report.Report{"loaded": loaded, "judged again": report.New(again...)} {
		var sarif strings.Builder
		if err := r.Write(&sarif, "sarif"); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, fingerprints(sarif.String())); diff != "" || len(want) == 0 {
			t.Errorf("%s (-released +now):\n%s", name, diff)
		}
	}
}
