package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"
	"k8s.io/klog/v2"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var (
	sharedRunner *Runner
	startShared  = sync.OnceValue(func() (err error) {
		if sharedRunner, err = New(Options{Cluster: cluster.Options{Type: cluster.Embedded, PullNever: true}}); err != nil {
			return err
		}
		defer sharedRunner.pool.SetMaxClusters(1) // the tests look at its cluster
		return sharedRunner.Start(context.Background())
	})
)

var embedded = Options{Cluster: cluster.Options{Type: cluster.Embedded}}

func TestMain(m *testing.M) {
	log.SetOutput(io.Discard)
	klog.SetLogger(klog.Logger{})
	status := m.Run()
	if sharedRunner != nil {
		if err := sharedRunner.Close(); err != nil {
			fmt.Println(err)
			status = 1
		}
	}
	os.Exit(status)
}

// shared returns the runner of the tests that do its cluster no harm.
func shared(t *testing.T) *Runner {
	t.Helper()
	must(t, startShared())
	return sharedRunner
}

func started(t *testing.T, options Options) *Runner {
	t.Helper()
	h, err := New(options)
	must(t, err)
	must(t, h.Start(t.Context()))
	t.Cleanup(func() { must(t, h.Close()) })
	return h
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// unpack writes the files of a text archive into a fresh folder.
func unpack(t *testing.T, archive string) string {
	t.Helper()
	dir := t.TempDir()
	for _, file := range txtar.Parse([]byte(archive)).Files {
		path := filepath.Join(dir, file.Name)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, file.Data, 0o600)))
	}
	return dir
}

// load reads a case of testdata/FILE.txtar, named as "FILE/CASE".
func load(t *testing.T, name string) *scenario.Scenario {
	t.Helper()
	file, wanted, _ := strings.Cut(name, "/")
	common, err := os.ReadFile("testdata/common.txtar")
	must(t, err)
	own, err := os.ReadFile(filepath.Join("testdata", file+".txtar"))
	must(t, err)
	dir := unpack(t, string(common)+string(own))
	scenarios, err := scenario.Load([]string{filepath.Join(dir, "scenario.yaml")}, scenario.Overrides{})
	must(t, err)
	isWanted := func(s *scenario.Scenario) bool { return s.Err != nil || strings.HasSuffix(s.Name, "/"+wanted) }
	at := slices.IndexFunc(scenarios, isWanted)
	if at < 0 {
		t.Fatalf("no case %s", name)
	}
	return scenarios[at]
}

func planCase(t *testing.T, h *Runner, name string) *plan.Plan {
	t.Helper()
	p, err := h.Plan(t.Context(), load(t, name))
	must(t, err)
	return p
}

func run(t *testing.T, h *Runner, name string) *record.Recording {
	t.Helper()
	r, err := h.Run(t.Context(), planCase(t, h, name))
	must(t, err)
	return r
}

// expect compares a recording's verdict, and its errors as "check Kind/name".
func expect(t *testing.T, r *record.Recording, verdict judge.Verdict, errs ...string) judge.Result {
	t.Helper()
	for _, lifecycle := range append([]*record.Recording{r}, r.Probes...) {
		for _, gap := range lifecycle.Gaps {
			if gap.Kind == "" {
				t.Errorf("the gap %q has no kind", gap.Message)
			}
		}
	}
	result := judge.Judge(r, judge.Error)
	var got []string
	for _, f := range result.Findings {
		if f.Severity == judge.Error {
			got = append(got, f.Check+" "+f.Object.String())
		}
	}
	slices.Sort(got)
	slices.Sort(errs)
	if diff := cmp.Diff(errs, got); diff != "" || result.Verdict != verdict {
		t.Errorf("verdict %s, want %s; errors (-want +got):\n%s\nreasons: %q\nphases: %+v",
			result.Verdict, verdict, diff, result.Reasons, r.Phases)
	}
	return result
}

func expectMention(t *testing.T, texts []string, want string) {
	t.Helper()
	if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, want) }) {
		t.Errorf("nothing mentions %q in %q", want, texts)
	}
}

func object(t *testing.T, r *record.Recording, name string) *record.Object {
	t.Helper()
	at := slices.IndexFunc(r.Objects, func(o record.Object) bool { return o.String() == name })
	if at < 0 {
		t.Fatalf("the recording has no %s", name)
	}
	return &r.Objects[at]
}
