package scenario_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/plan/scenario"
)

func TestReleases(t *testing.T) {
	tree{
		".git/HEAD": "", ".lifecycle.yaml": "values: {a: default, b: default, c: default}\ncharts: [{name: ba*, release: ground}]",
		"base/Chart.yaml": chart("base"), "app/Chart.yaml": chart("app"),
		"s/scenario.yaml": "releases:\n- {chart: ../base, namespace: ops}\n- {chart: ../app, values: {b: own, c: own}}\n" +
			"cases: [{name: x, values: {c: case}}]",
	}.Enter(t)
	s := load(t, scenario.Overrides{Set: []string{"d=flag"}}, "s")[0]
	equal(t, []string{s.Stack[0].Namespace, s.Namespace, filepath.Base(s.Chart.Ref)}, []string{"ops", "lifecycle-{random}", "app"})
	equal(t, s.Values, values{"a": "default", "b": "own", "c": "case", "d": "flag"})

	charts := load(t, scenario.Overrides{}, "base", "app")
	equal(t, []string{charts[0].Release, charts[1].Release}, []string{"ground", ""})
}

func TestAFileOfHelmReleasesIsAScenario(t *testing.T) {
	tree{
		".git/HEAD": "", "shop/Chart.yaml": chart("shop"), "quiet/helmfile.yaml": "releases: []",
		"prod/all.yaml": `{apiVersion: v1, kind: Namespace, metadata: {name: prod}}
---
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: own, namespace: prod}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: prod}
spec: {chart: {spec: {chart: shop, sourceRef: {kind: GitRepository, name: here}}}, values: {a: own, b: own}}
`,
	}.Enter(t)
	for _, path := range []string{"prod", "prod/all.yaml"} {
		s := load(t, scenario.Overrides{Set: []string{"b=flag"}}, path)[0]
		shop := s.Stack[0]
		equal(t, []string{s.Requires[0].Declared.Plain.Docs[0].GetKind(), shop.Release, shop.Declared.Installer,
			s.Declared.Plain.Docs[0].GetKind()},
			[]string{"Namespace", "shop", "flux", "Issuer"})
		equal(t, shop.Values, values{"a": "own", "b": "flag"})
	}
	equal(t, load(t, scenario.Overrides{Installer: "argocd"}, "prod")[0].Stack[0].Declared.Installer, "argocd")
	_, err := scenario.Load([]string{"quiet"}, scenario.Overrides{})
	if err == nil || !strings.Contains(err.Error(), "read only if it is named itself") {
		t.Errorf("got %v", err)
	}
}
