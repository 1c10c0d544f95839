package judge_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
)

// tale is a test of the whole judgement, which fails on a missing finding and on an extra one.
type tale struct {
	name string
	tell func(*story)
	// want has "severity check Kind/name" for each finding, in order.
	want []string
	// codes has the code of each of those findings, separated by spaces. It is not compared if it is empty.
	codes string
	// says are parts of the result's text, and omits are texts that must not be in it.
	says, omits []string
	// verdict is pass, or fail if an error is wanted, unless it is set.
	verdict judge.Verdict
}

type lines = []string

func tell(t *testing.T, tales []tale) {
	t.Helper()
	for _, tale := range tales {
		t.Run(tale.name, func(t *testing.T) {
			s := newStory()
			tale.tell(s)
			result := judge.Judge(s.recording(), judge.Error)
			tale.checkFindings(t, result)
			tale.checkText(t, textOf(result))
			if want := tale.wantedVerdict(); result.Verdict != want {
				t.Errorf("verdict %s, want %s", result.Verdict, want)
			}
			if t.Failed() {
				t.Log(textOf(result))
			}
		})
	}
}

func (tale tale) wantedVerdict() judge.Verdict {
	switch {
	case tale.verdict != "":
		return tale.verdict
	case slices.ContainsFunc(tale.want, func(f string) bool { return strings.HasPrefix(f, "error") }):
		return judge.Fail
	}
	return judge.Pass
}

func (tale tale) checkFindings(t *testing.T, result judge.Result) {
	t.Helper()
	var got, codes []string
	for _, f := range result.Findings {
		got = append(got, fmt.Sprint(f.Severity, " ", f.Check, " ", f.Object))
		codes = append(codes, f.Code)
		if !slices.Contains(catalog.CheckNamed(f.Check).Codes, f.Code) {
			t.Errorf("%s has no code %q", f.Check, f.Code)
		}
		if f.Message == "" || len(f.Evidence) == 0 || f.Advice == "" || !strings.HasPrefix(f.Fix, f.Advice) {
			t.Errorf("a finding lacks its cause, proof or fix: %+v", f)
		}
		if tale.codes != "" {
			assertedCodes[f.Check+" "+f.Code] = true
		}
	}
	if diff := gocmp.Diff(tale.want, got); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
	if tale.codes != "" && !slices.Equal(codes, strings.Fields(tale.codes)) {
		t.Errorf("codes %v, want %s", codes, tale.codes)
	}
}

func (tale tale) checkText(t *testing.T, text string) {
	t.Helper()
	for _, part := range tale.says {
		if !strings.Contains(text, part) {
			t.Errorf("the text lacks %q", part)
		}
	}
	// "%!" is what fmt prints for a wrong argument.
	for _, part := range append([]string{"%!"}, tale.omits...) {
		if strings.Contains(text, part) {
			t.Errorf("the text has %q", part)
		}
	}
}

// textOf returns everything in a result that a user reads.
func textOf(result judge.Result) string {
	var text strings.Builder
	text.WriteString(strings.Join(slices.Concat(result.Reasons, result.Unchecked, []string{result.Caveat}), "\n"))
	for _, f := range result.Findings {
		fmt.Fprintf(&text, "\n%s\n%s\n%s:%d, %s\n", f.Message, strings.Join(f.Evidence, "\n"), f.Source.File, f.Source.Line, f.Fix)
		fmt.Fprintf(&text, "probe %s, caused by %s\ncode %s\ndetail %s\n", f.Probe, f.CausedBy, f.Code, f.Detail)
		fmt.Fprintf(&text, "values %s\n", f.Values)
	}
	return text.String()
}

// assertedCodes has "check code" for each code that a tale has compared. Tales do not run in parallel.
var assertedCodes = map[string]bool{}

// TestMain fails a run of all tests if some code of some check was asserted by none of them.
func TestMain(m *testing.M) {
	status := m.Run()
	for _, name := range []string{"test.run", "test.skip", "test.list", "test.fuzz"} {
		if flag.Lookup(name).Value.String() != "" {
			os.Exit(status)
		}
	}
	for _, check := range catalog.Checks {
		for _, code := range check.Codes {
			if !assertedCodes[check.Name+" "+code] {
				fmt.Printf("FAIL: no tale asserts the code %q of %s\n", code, check.Name)
				status = 1
			}
		}
	}
	os.Exit(status)
}
