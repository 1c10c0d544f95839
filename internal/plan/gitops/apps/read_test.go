package apps

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/pkg/record"
)

type values = map[string]any

func readAll(t *testing.T, files testfiles.Tree, finder gitops.Finder) (dir string, _ []gitops.Release, _ error) {
	t.Helper()
	files[".git/HEAD"], files["charts/shop/Chart.yaml"] = "", "name: shop\n"
	dir = files.Enter(t)
	app := library.Together([]string{filepath.Join(dir, "apps/all.yaml")}, finder)
	return dir, app.Releases, app.Err
}

func helmRelease(name, spec string) string {
	return "---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n" +
		"metadata: {name: " + name + ", namespace: flux}\nspec:\n" + spec
}

const fromGit = "  chart:\n    spec:\n      chart: ./charts/shop\n      sourceRef: {kind: GitRepository, name: here}\n"

func application(name, wave, spec string) string {
	return "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\n" +
		"metadata: {name: " + name + ", annotations: {argocd.argoproj.io/sync-wave: '" + wave + "'}}\nspec:\n" + spec
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func messages(gaps []record.Gap) []string {
	var all []string
	for _, gap := range gaps {
		all = append(all, gap.Message)
	}
	return all
}

func contains(t *testing.T, lines []string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := strings.Join(lines, "\n"); !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestHelmReleases(t *testing.T) {
	dir, got, err := readAll(t, testfiles.Tree{
		"apps/all.yaml": helmRelease("shop", fromGit+`  targetNamespace: prod
  dependsOn: [{name: db}, {name: elsewhere}]
  uninstall: {disableWait: true, deletionPropagation: foreground}
  valuesFrom:
    - {kind: ConfigMap, name: defaults}
    - {kind: Secret, name: login, valuesKey: port, targetPath: db.port}
    - {kind: Secret, name: login, valuesKey: port, targetPath: top}
    - {kind: Secret, name: login, valuesKey: pin, targetPath: db.pin}
    - {kind: Secret, name: absent, optional: true}
  values: {size: 2, top: own, db: {port: 1}}
`) + helmRelease("db", "  releaseName: "+strings.Repeat("d", 60)+"\n"+
			"  chart: {spec: {chart: pg, version: 1.x, sourceRef: {kind: HelmRepository, name: public}}}\n"),
		"infra/sources.yaml": "apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\n" +
			"metadata: {name: public}\nspec: {url: oci://example.com/charts}\n",
		"apps/values.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: defaults}\n" +
			"data: {values.yaml: '{size: 1, colour: green}'}\n",
		"apps/login.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\n" +
			"data: {port: NTQzMg==}\nstringData: {pin: '\"0042\"'}\n",
	}, gitops.Finder{})
	if err != nil || len(got) != 2 {
		t.Fatalf("got %+v, %v", got, err)
	}
	db, shop := got[0], got[1]
	equal(t, db.Chart, gitops.Chart{Ref: "oci://example.com/charts/pg", Version: "1.x"})
	if len(db.Name) != 53 || !strings.HasPrefix(db.Name, strings.Repeat("d", 40)+"-") ||
		db.Namespace != "flux" || !db.WaitForDelete {
		t.Errorf("got %+v", db)
	}
	equal(t, []string{shop.Name, shop.Namespace, shop.Chart.Ref, shop.Cascade},
		[]string{"prod-shop", "prod", filepath.Join(dir, "charts/shop"), "foreground"})
	equal(t, shop.Values, values{"size": 2.0, "colour": "green", "top": "own", "db": values{"port": int64(5432), "pin": "0042"}})
	const guess = ", which is a guess: nothing that leads to it applies that file"
	equal(t, messages(db.Gaps), []string{
		"HelmRelease/db was given the HelmRepository/public of infra/sources.yaml" + guess,
		"prod-shop depends on flux/elsewhere, which is not among the files that were named, and was not installed",
	})
	contains(t, messages(shop.Gaps), "HelmRelease/shop was given the ConfigMap/defaults of apps/values.yaml"+guess,
		"the optional Secret/absent", "the source GitRepository/here, which no file defines", "needs the namespace prod")
}

func TestValuesFilesReplaceTheChartsOwn(t *testing.T) {
	_, got, err := readAll(t, testfiles.Tree{
		"apps/all.yaml":           helmRelease("shop", fromGit+"      valuesFiles: [charts/shop/prod.yaml]\n"),
		"charts/shop/values.yaml": "{debug: true, db: {size: 1, name: x}}", "charts/shop/prod.yaml": "db: {size: 9}",
	}, gitops.Finder{})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, got[0].Values, values{"debug": nil, "db": values{"size": 9.0, "name": nil}})
}

func TestBadInputNamesTheLineAndTheCause(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{
			helmRelease("a", strings.Replace(fromGit, "./charts/shop", "./gone", 1)),
			"all.yaml:8: HelmRelease/a: the chart ./gone of GitRepository/here is not in this repository",
		}, {
			helmRelease("a", "  chartRef: {kind: OCIRepository, name: nowhere}\n"),
			"all.yaml:6: HelmRelease/a: its source OCIRepository/nowhere cannot be found",
		}, {
			helmRelease("a", fromGit+"  valuesFrom:\n    - {kind: Secret, name: login}\n"),
			"all.yaml:11: HelmRelease/a: valuesFrom: Secret/login cannot be found",
		}, {
			helmRelease("a", fromGit+"  dependsOn: db\n"),
			"all.yaml:10: HelmRelease/a: spec.dependsOn cannot be of the type string",
		}, {
			helmRelease("a", "  interval: 1m\n"),
			"all.yaml:3: HelmRelease/a: it has neither spec.chart nor spec.chartRef",
		}, {
			helmRelease("a", fromGit+"  dependsOn: [{name: b}]\n") + helmRelease("b", fromGit+"  dependsOn: [{name: a}]\n"),
			"all.yaml:3: the releases wait for each other: flux/a → flux/b → flux/a",
		}, {
			application("a", "0", "  source:\n    repoURL: https://me:pw@example.com\n    path: ../out\n"),
			"all.yaml:8: Application/a: the path ../out of https://me:***@example.com is not in this repository",
		}, {
			application("a", "0", "  source: {path: charts/shop,\n    helm: {valueFiles: [gone.yaml]}}\n"),
			"all.yaml:7: Application/a: the values file gone.yaml is not",
		}, {
			application("a", "0", "  sources:\n    - path: charts/shop\n    - path: gone\n"),
			"all.yaml:8: Application/a: the path gone of",
		},
	} {
		_, _, err := readAll(t, testfiles.Tree{"apps/all.yaml": test.text}, gitops.Finder{})
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v\nwant %s", err, test.want)
		}
	}
}
