package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/report/format"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

type tree = testfiles.Tree

func chart(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" }

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n  namespace: {{ .Release.Namespace }}\n"

// enter works in a fresh folder with the files, and with none of the caller's settings.
func enter(t *testing.T, files tree) string {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "GITHUB_") || strings.HasPrefix(name, "LIFECYCLE_") && name != "LIFECYCLE_KUBERNETES_BINARIES" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("LIFECYCLE_CLUSTER", "embedded")
	t.Setenv("LIFECYCLE_PULL", "never")
	t.Setenv("LIFECYCLE_VARIANTS", "false") // most tests are about the values that they give
	return files.Enter(t)
}

type result struct{ out, err string }

// lifecycle runs a command line, which is split at spaces, and requires its exit status.
func lifecycle(t *testing.T, want int, line string) result {
	t.Helper()
	var out, err strings.Builder
	if got := Run(t.Context(), Streams{In: strings.NewReader(""), Out: &out, Err: &err}, strings.Fields(line)); got != want {
		t.Fatalf("lifecycle %s: exit status %d, want %d\n%s%s", line, got, want, &err, &out)
	}
	return result{out.String(), err.String()}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// verdicts returns "name verdict" for each scenario of a JSON report.
func verdicts(t *testing.T, text string) []string {
	t.Helper()
	var r report.Report
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		t.Fatalf("%v:\n%s", err, text)
	}
	var all []string
	for _, s := range r.Scenarios {
		all = append(all, s.Name+" "+string(s.Verdict))
	}
	return all
}

func TestBadInputIsRefusedBeforeAnyCluster(t *testing.T) {
	enter(t, tree{
		"shop/Chart.yaml": chart("shop"), "shop/templates/settings.yaml": configMap,
		"broken/Chart.yaml": chart("broken"), "broken/templates/a.yaml": "kind: A\n\n{{ .Values.no.such }}",
		"typo/scenario.yaml":  "chart: ../shop\ninstal: {wait: false}",
		"cases/scenario.yaml": "chart: ../broken\ncases: [{name: a}, {name: b}]",
		"saved/scenario.yaml": "", "file": "", "newer.json": `{"version": 99}`,
	})
	contacted := testfiles.RefusingCluster(t)
	for line, want := range map[string]string{
		"run":                            "name a chart",
		"rnu shop":                       "Did you mean this?",
		"run nowhere":                    "nowhere: no such file or folder",
		"run shop nowhere":               "nowhere: no such file or folder",
		"run broken":                     "broken/templates/a.yaml:3: ",
		"run cases":                      "nil pointer",
		"run typo":                       `scenario.yaml:2: unknown key "instal"; did you mean "install"?`,
		"run shop --paralel 2":           "did you mean --parallel?",
		"run shop --parallel 0":          "a whole number from 1",
		"run shop --shard 3/2":           "I from 1 to N",
		"run shop --format jsno":         `did you mean "json"?`,
		"run shop --scenario shpo":       `unknown scenario "shpo"; did you mean "shop"?`,
		"run shop --timeout -1s":         "timeout",
		"run shop --helm-binary nowhere": "--helm-binary nowhere: ",
		"run shop --output file/reports": "cannot write the output folder file/reports",
		"run shop --save-scenario file":  "cannot write to file",
		"run shop --save-scenario saved": "would overwrite",
		"run shop --changed":             "not a git repository",
		"check nowhere.json":             "nowhere.json: no such file",
		"check shop/Chart.yaml":          "shop/Chart.yaml: not a recording",
		"check newer.json":               "upgrade lifecycle",
		"check shop":                     "no recording in this folder",
		"report shop":                    "report.json",
		"explain rbac-denid":             `did you mean "rbac-denied"?`,
		"run shop --baseline nowhere":    "--baseline: nowhere: no such file",
		"run shop --baseline file":       "--baseline: file: it is not a JSON report",
		"run shop --fail-on-new":         "needs --baseline",
		"run shop --expand warnings":     `did you mean "warning"?`,
		"init shop --accept newer.json":  "upgrade lifecycle",
		"init shop newer.json":           "pass --accept",
		"init file":                      "file is not a folder",
	} {
		t.Run(line, func(t *testing.T) {
			got := lifecycle(t, 2, line)
			equal(t, got.out, "")
			if strings.Count(got.err, want) != 1 {
				t.Errorf("want %q once in:\n%s", want, got.err)
			}
		})
	}
	equal(t, contacted(), false)
}

func TestNoClusterIsInconclusiveAndStillReported(t *testing.T) {
	enter(t, tree{"shop/Chart.yaml": chart("shop"), "shop/templates/settings.yaml": configMap})
	contacted := testfiles.RefusingCluster(t)
	got := lifecycle(t, 3, "run shop --output out --format json")
	contains(t, got.err, "no cluster is available")
	equal(t, verdicts(t, got.out), []string{"shop inconclusive"})
	equal(t, testfiles.Read(t, "out/report.json"), got.out)
	equal(t, contacted(), true)
}

func TestNoOutputHoldsAnAddressesPassword(t *testing.T) {
	enter(t, tree{"shop/Chart.yaml": chart("shop")})
	t.Setenv("HELM_CACHE_HOME", t.TempDir())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "[") }))
	defer server.Close()
	address := "me:hunter2@" + server.Listener.Addr().String()
	for line, status := range map[string]int{
		"run http://ADDRESS/shop.tgz --format json": 2, "run shop --repo http://ADDRESS": 2,
		"run shop -f http://ADDRESS/values.yaml": 2, "list http://ADDRESS/shop.tgz": 0,
	} {
		if r := lifecycle(t, status, strings.ReplaceAll(line, "ADDRESS", address)); strings.Contains(r.out+r.err, "hunter2") {
			t.Errorf("%s:\n%s%s", line, r.err, r.out)
		}
	}
}

func TestListKeepsText(t *testing.T) {
	enter(t, tree{"shop/Chart.yaml": `name: "a\x9b2J##[error]"`})
	for _, format := range []string{"text", "json", "github"} {
		if out := lifecycle(t, 0, "list shop --format "+format).out; strings.Contains(out, "\u009b") || strings.Contains(out, "##[") {
			t.Errorf("%s: %q", format, out)
		}
	}
}

func TestEnvironmentSetsFlags(t *testing.T) {
	enter(t, tree{"a/Chart.yaml": chart("a"), "b/Chart.yaml": chart("b")})
	t.Setenv("LIFECYCLE_EXCLUDED_CHARTS", "a")
	equal(t, lifecycle(t, 0, "list").out, "b  b\n")
	equal(t, lifecycle(t, 0, "list --excluded-charts b").out, "a  a\n")
	t.Setenv("LIFECYCLE_SHARD", "first")
	contains(t, lifecycle(t, 2, "list").err, "LIFECYCLE_SHARD")
}

func TestList(t *testing.T) {
	enter(t, tree{
		"shop/Chart.yaml":   chart("shop"),
		"bug/scenario.yaml": "chart: ../shop\ncases: [{name: bug}, {name: fixed}]",
		"bad/scenario.yaml": "chart: gone",
	})
	equal(t, lifecycle(t, 0, "list bug shop --scenario */fixed --scenario shop").out,
		"bug/fixed  bug/scenario.yaml\nshop       shop\n")
	equal(t, lifecycle(t, 0, "list . --scenario bug --format github").out,
		`{"include":[{"name":"bug/bug","path":"bug/scenario.yaml"},{"name":"bug/fixed","path":"bug/scenario.yaml"}]}`+"\n")
	equal(t, lifecycle(t, 0, "list bug --format github --shards 5").out, `{"include":[{"shard":"1/2"},{"shard":"2/2"}]}`+"\n")
	equal(t, lifecycle(t, 0, "list bug shop --format github --excluded-charts shop").out, `{"include":[]}`+"\n")
	contains(t, lifecycle(t, 0, "list --format github").out, `"name":"bad"`)
	contains(t, lifecycle(t, 2, "list --format json").out, `"error": "bad/scenario.yaml:1: gone: no such file or folder"`)
}

func TestShardsLoseNothingAndIgnoreTheOrderOfPaths(t *testing.T) {
	files, names := tree{}, strings.Fields("a b c d e f g")
	for _, name := range names {
		files[name+"/Chart.yaml"] = chart(name)
	}
	enter(t, files)
	listed := func(line string) []string {
		return slices.Compact(slices.Sorted(strings.FieldsSeq(lifecycle(t, 0, line).out)))
	}
	var all []string
	for i, size := range []int{3, 2, 2} {
		part := listed(fmt.Sprintf("list . --shard %d/3", i+1))
		equal(t, len(part), size)
		equal(t, listed(fmt.Sprintf("list g f e d c b a --shard %d/3", i+1)), part)
		all = append(all, part...)
	}
	equal(t, slices.Sorted(slices.Values(all)), names)
}

func TestChangedSelectsScenariosByTheirFiles(t *testing.T) {
	dir := enter(t, tree{
		"a/Chart.yaml": chart("a"), "b/Chart.yaml": chart("b"), "big.yaml": "",
		"uses-a/scenario.yaml": "chart: ../a",
		"uses-b/scenario.yaml": "chart: ../b\ncases: [{name: big, valuesFiles: [../big.yaml]}, {name: plain}]",
	})
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	for _, line := range []string{"init -b trunk", "add .", "-c user.name=test -c user.email=test@example.com commit -m first"} {
		if out, err := exec.CommandContext(t.Context(), "git", strings.Fields(line)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", line, err, out)
		}
	}
	contains(t, lifecycle(t, 0, "run . --changed --target-branch trunk").err, "No scenario is selected")
	tree{"a/values.yaml": "new: true", "big.yaml": "replicas: 9"}.Write(t, dir)
	equal(t, strings.Fields(lifecycle(t, 0, "list --changed --target-branch trunk").out),
		[]string{"a", "a", "uses-a", "uses-a/scenario.yaml", "uses-b/big", "uses-b/scenario.yaml"})
}

func TestReportMergesShards(t *testing.T) {
	enter(t, tree{"a/Chart.yaml": chart("a")})
	// A shard with nothing to do needs no cluster, and still leaves its report.
	lifecycle(t, 0, "run a --shard 2/2 --output all/two")
	contains(t, lifecycle(t, 3, "report all").out, "1/2")

	one := report.New(report.Scenario{Result: judge.Result{Name: "a", Verdict: judge.Fail}})
	one.Shards = []string{"1/2"}
	if err := format.WriteDir("all/one", one); err != nil {
		t.Fatal(err)
	}
	for range 2 { // the second time, the merged report must not be merged in
		equal(t, verdicts(t, lifecycle(t, 1, "report all --output all/merged --format json").out), []string{"a fail"})
	}
}

// idleTerminal is a standard input at which the user presses Ctrl-C and types nothing.
type idleTerminal struct {
	interrupt func()
	closed    <-chan struct{}
}

func (in idleTerminal) Read([]byte) (int, error) {
	in.interrupt()
	<-in.closed
	return 0, io.EOF
}

func TestInterruptEndsAWaitForStandardInput(t *testing.T) {
	enter(t, tree{"a/Chart.yaml": chart("a")})
	for _, line := range []string{"check -", "run a -f -"} {
		ctx, cancel := context.WithCancel(t.Context())
		var said strings.Builder
		equal(t, Run(ctx, Streams{In: idleTerminal{cancel, t.Context().Done()}, Out: &said, Err: &said}, strings.Fields(line)), 130)
		equal(t, said.String(), "")
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left on device") }

func TestFullStandardOutputIsAnErrorAndSparesTheFolder(t *testing.T) {
	enter(t, tree{"a/Chart.yaml": chart("a")})
	var stderr strings.Builder
	args := strings.Fields("run a --shard 2/2 --format json --output out")
	equal(t, Run(t.Context(), Streams{Out: fullDisk{}, Err: &stderr}, args), 2)
	contains(t, stderr.String(), "cannot write the report: no space left on device")
	contains(t, testfiles.Read(t, "out/report.json"), `"2/2"`)
}

func TestExplain(t *testing.T) {
	all := lifecycle(t, 0, "explain").out
	for _, check := range judge.Checks() {
		contains(t, all, check.Name, check.Summary)
		words := strings.Join(strings.Fields(lifecycle(t, 0, "explain "+check.Name).out), " ")
		contains(t, words, strings.Join(strings.Fields(check.Doc), " "), "{check: "+check.Name)
	}
}

func TestInitNeverOverwrites(t *testing.T) {
	enter(t, tree{"shop/Chart.yaml": chart("shop"), "mine/.lifecycle.yml": "# mine"})
	contains(t, lifecycle(t, 0, "init shop").out, ".lifecycle.yaml")
	lifecycle(t, 0, "list shop")
	contains(t, lifecycle(t, 2, "init mine").err, "already exists")
	equal(t, testfiles.Read(t, "mine/.lifecycle.yml"), "# mine")
}

func TestVersionAndCompletion(t *testing.T) {
	contains(t, lifecycle(t, 0, "version").out, "lifecycle ", "Kubernetes 1.")
	contains(t, lifecycle(t, 0, "completion bash").out, "__start_lifecycle")
	contains(t, lifecycle(t, 0, "__complete run --cluster e").out, "embedded\nexisting\n")
	contains(t, lifecycle(t, 0, "__complete explain hook-l").out, "hook-log\n")
}
