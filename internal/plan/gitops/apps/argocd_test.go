package apps

import (
	"path/filepath"
	"testing"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

func TestApplications(t *testing.T) {
	dir, got, err := readAll(t, testfiles.Tree{
		"apps/all.yaml": application("shop", "2", `  destination: {namespace: prod}
  sources:
    - {repoURL: "https://example.com/config.git", ref: config}
    - repoURL: https://example.com/shop.git
      path: charts/shop
      helm:
        valueFiles: [prod.yaml, $config/env/prod.yaml]
        values: "ignored: true"
        valuesObject: {c: object}
        parameters: [{name: pin, value: "1", forceString: true}, {name: pin, value: "2"},
          {name: who, value: "$ARGOCD_APP_NAME,me"}, {name: list, value: "{a,b}"}]
`) + application("root", "1", "  source: {repoURL: here, path: children}\n"),
		"children/db.yaml": application("db", "0",
			"  source: {repoURL: https://example.com/charts, chart: pg, targetRevision: 1.2.3, helm: {releaseName: main}}\n"),
		"charts/shop/prod.yaml": "{a: file, b: file}", "env/prod.yaml": "{b: config, c: config}",
	}, gitops.Finder{})
	if err != nil || len(got) != 2 {
		t.Fatalf("got %+v, %v", got, err)
	}
	equal(t, []string{got[0].Name, got[1].Name, got[1].Namespace, got[1].Chart.Ref},
		[]string{"main", "shop", "prod", filepath.Join(dir, "charts/shop")})
	equal(t, got[0].Chart, gitops.Chart{Ref: "pg", Repo: "https://example.com/charts", Version: "1.2.3"})
	equal(t, got[1].Values, values{"a": "file", "b": "config", "c": "object", "pin": "1", "who": "shop,me", "list": []any{"a", "b"}})
}
