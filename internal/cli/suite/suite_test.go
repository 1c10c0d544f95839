package suite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/cli/config"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/pkg/harness"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var charts = testfiles.Tree{
	"blog/Chart.yaml":           "{apiVersion: v2, name: blog, version: 1.0.0}",
	"shop/Chart.yaml":           "{apiVersion: v2, name: shop, version: 1.0.0}",
	"shop/ci/large-values.yaml": "",
	"shop/ci/small-values.yaml": "",
	"shopping/Chart.yaml":       "{apiVersion: v2, name: shopping, version: 1.0.0}",
}

func selected(t *testing.T, selection config.Selection) string {
	return selectedAmong(t, selection, "shopping", "shop", "blog")
}

func selectedAmong(t *testing.T, selection config.Selection, paths ...string) string {
	scenarios, err := Select(t.Context(), &config.Config{Selection: selection}, paths)
	if err != nil {
		return err.Error()
	}
	var names []string
	for _, s := range scenarios {
		names = append(names, s.Name)
	}
	return strings.Join(names, " ")
}

func TestSelect(t *testing.T) {
	charts.Enter(t)
	for _, test := range []struct {
		selection config.Selection
		want      string
	}{
		{config.Selection{}, "shopping shop/large shop/small blog"},
		{config.Selection{Names: []string{"shop"}}, "shop/large shop/small"},
		{config.Selection{Names: []string{"shop*"}}, "shopping shop/large shop/small"},
		{config.Selection{Names: []string{"blog", "*/small"}}, "shop/small blog"},
		{config.Selection{Names: []string{"blog", "blo."}}, `unknown scenario "blo."; did you mean "blog"?`},
		{config.Selection{ExcludedCharts: []string{"shop"}}, "shopping blog"},
		{config.Selection{Shard: config.Shard{Index: 1, Count: 2}}, "shop/small blog"},
		{config.Selection{Shard: config.Shard{Index: 2, Count: 2}}, "shopping shop/large"},
		{config.Selection{Shard: config.Shard{Index: 5, Count: 5}}, ""},
		{config.Selection{ExcludedCharts: []string{"blog"}, Shard: config.Shard{Index: 1, Count: 2}}, "shopping shop/large"},
	} {
		if got := selected(t, test.selection); got != test.want {
			t.Errorf("%+v: got %q, want %q", test.selection, got, test.want)
		}
	}
}

func TestSelectChanged(t *testing.T) {
	dir := charts.Enter(t)
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	for _, command := range []string{"init -b main", "add .", "-c user.name=test -c user.email=test@example.com commit -m first"} {
		must(t, exec.Command("git", strings.Fields(command)...).Run())
	}
	testfiles.Tree{"shop/values.yaml": "a: 1"}.Write(t, dir)
	if got := selected(t, config.Selection{Changed: true, Remote: "origin", TargetBranch: "main"}); got != "shop/large shop/small" {
		t.Errorf("got %q", got)
	}
}

func TestSelectChangedApps(t *testing.T) {
	release := func(name, spec string) string {
		return "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: " + name + "}\n" +
			"spec: {chart: {spec: {chart: charts/" + name + ", sourceRef: {kind: GitRepository, name: flux-system}}}, " + spec + "}\n"
	}
	files := testfiles.Tree{
		"cluster/apps.yaml": "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: apps}\n" +
			"spec: {path: prod, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}\n",
		"prod/kustomization.yaml": "resources: [../base/blog.yaml, ../base/db.yaml, ../base/shop.yaml]\n",
		"base/blog.yaml":          release("blog", ""), "charts/blog/Chart.yaml": "name: blog\n",
		"base/db.yaml": release("db", ""), "charts/db/Chart.yaml": "name: db\n",
		"base/shop.yaml": release("shop", "dependsOn: [{name: db}]"), "charts/shop/Chart.yaml": "name: shop\n",
		"README.md": "",
	}
	dir := files.Enter(t)
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	for _, command := range []string{"init -b main", "add .", "-c user.name=test -c user.email=test@example.com commit -m first"} {
		must(t, exec.Command("git", strings.Fields(command)...).Run())
	}
	for file, want := range map[string]string{
		"README.md": "", "base/blog.yaml": "blog", "charts/db/Chart.yaml": "db shop", "cluster/apps.yaml": "blog db shop",
	} {
		testfiles.Tree{file: files[file] + "# changed"}.Write(t, dir)
		if got := selectedAmong(t, config.Selection{Changed: true, Remote: "origin", TargetBranch: "main"}, "."); got != want {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
		files.Write(t, dir)
	}
}

// Runs that reach a cluster are tested through the command line and package e2e.
func TestOutcomeOfAJobThatCannotRun(t *testing.T) {
	charts.Enter(t)
	testfiles.RefusingCluster(t)
	unreachable := fmt.Errorf("the chart %w", harness.ErrUnreachable)
	for name, test := range map[string]struct {
		scenarioErr, planErr error
		interrupted          bool
		verdict              judge.Verdict
		says                 string
	}{
		"no cluster":           {verdict: judge.Inconclusive, says: "No cluster is available: "},
		"a chart that is bad":  {planErr: errors.New("bad chart"), verdict: judge.Fail, says: "bad chart"},
		"a chart out of reach": {planErr: unreachable, verdict: judge.Inconclusive, says: "the chart cannot be reached"},
		"an interrupt":         {interrupted: true, verdict: judge.Inconclusive, says: "The run was interrupted."},
		"an interrupted plan": {
			planErr: context.Canceled, interrupted: true, verdict: judge.Inconclusive, says: "The run was interrupted.",
		},
		"bad input, interrupted": {scenarioErr: errors.New("bad file"), interrupted: true, verdict: judge.Fail, says: "bad file"},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := config.Parse([]string{"--repeat", "2", "--shard", "1/3"})
			must(t, err)
			s, err := New(c)
			must(t, err)
			defer func() { must(t, s.Close()) }()
			scenarios, err := scenario.Load([]string{"blog"}, scenario.Overrides{})
			must(t, err)
			scenarios[0].Err = test.scenarioErr
			job := s.Plan(t.Context(), scenarios[0])
			if test.planErr != nil {
				job.Plan, job.Err = nil, test.planErr
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if test.interrupted {
				cancel()
			}

			outcome := s.Launch(ctx, job)()
			says := outcome.Error + strings.Join(outcome.Reasons, "\n")
			if outcome.Name != "blog" || outcome.Verdict != test.verdict || !strings.HasPrefix(says, test.says) {
				t.Errorf("%s is %s: %s; want %s: %s", outcome.Name, outcome.Verdict, says, test.verdict, test.says)
			}
			if r := s.Report(ctx, []report.Scenario{outcome}); r.Interrupted != test.interrupted || fmt.Sprint(r.Shards) != "[1/3]" {
				t.Errorf("the report has shards %v, and Interrupted is %v", r.Shards, r.Interrupted)
			}
		})
	}
}

func TestAnEntryIsUnusedOnlyIfAllItsChartsRan(t *testing.T) {
	charts.Enter(t)
	const defaults = "{allow: [{check: leftover}], charts: [{name: blog, allow: [{check: hook-log}]}]}"
	testfiles.Tree{".lifecycle.yaml": defaults}.Write(t, ".")
	for _, selection := range []config.Selection{{Names: []string{"blog"}}, {Shard: config.Shard{Index: 1, Count: 4}}} {
		scenarios, err := Select(t.Context(), &config.Config{Selection: selection}, []string{"."})
		must(t, err)
		blog := scenarios[0]
		outcome := report.Scenario{Result: judge.Result{Verdict: judge.Pass, UnusedAllow: blog.Policy.Allow}}
		spareEntriesOfOthers(&outcome, blog)
		if unused := report.New(outcome).UnusedAllow; len(unused) != 1 || unused[0].Check != "hook-log" {
			t.Errorf("with %+v: got %+v, want only the entry of blog", selection, unused)
		}
	}
}
