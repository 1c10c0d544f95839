package e2e_test

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/pkg/assert"
	"github.com/lifecycle/lifecycle/pkg/e2e"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var suite = e2e.New("--cluster=embedded", "--pull=never", "--parallel=2")

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

// The orphan case expects a leftover, and so passes only if the live step made it.
func TestCharts(t *testing.T) {
	suite.Test(t, "testdata/charts",
		e2e.BeforeUninstall(func(ctx context.Context, live e2e.Live) error {
			err := live.Client.Resources().Get(ctx, live.Release+"-settings", live.Namespace, &corev1.ConfigMap{})
			if err != nil || live.Scenario != "charts/orphan" {
				return err
			}
			return live.Client.Resources().Create(ctx, &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Name: "made-by-the-test", Namespace: live.Namespace},
			})
		}),
		e2e.Assess("settings", func(t *testing.T, recording *record.Recording, _ assert.Result) {
			if !slices.ContainsFunc(recording.Objects, func(o record.Object) bool { return o.Name == "shop-settings" && !o.Survived() }) {
				t.Error("the recording does not show the ConfigMap come and go")
			}
		}))
}

// Failures are watched from outside, in a second run of this test program.
func TestFailuresFailTheTests(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(*testing.T)
		verdict assert.Verdict
		want    string
	}{
		"no cluster":    {func(t *testing.T) { testfiles.RefusingCluster(t) }, assert.Inconclusive, "No cluster is available"},
		"own assertion": {func(t *testing.T) { t.Setenv("LIFECYCLE_RELEASE", "other") }, assert.Pass, "does not show the ConfigMap"},
		"bad flag":      {func(t *testing.T) { t.Setenv("LIFECYCLE_PARALLEL", "many") }, "", "LIFECYCLE_PARALLEL"},
	} {
		t.Run(name, func(t *testing.T) {
			output := t.TempDir()
			t.Setenv("LIFECYCLE_OUTPUT", output)
			test.arrange(t)
			command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=TestCharts/charts/clean")
			out, _ := command.CombinedOutput()
			if command.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), test.want) ||
				!strings.Contains(string(out), "--- FAIL: TestCharts") {
				t.Fatalf("want a failure with %q, got %v:\n%s", test.want, command.ProcessState, out)
			}
			if test.verdict == "" {
				return
			}
			r, err := report.Load(output)
			if err != nil {
				t.Fatal(err)
			}
			if len(r.Scenarios) != 1 || r.Scenarios[0].Name != "charts/clean" || r.Scenarios[0].Verdict != test.verdict {
				t.Errorf("want only charts/clean, %s; got %+v", test.verdict, r.Scenarios)
			}
		})
	}
}
