package scenario_test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/plan/scenario"
)

func names(scenarios []*scenario.Scenario) []string {
	var names []string
	for _, s := range scenarios {
		names = append(names, s.Name)
	}
	return names
}

func archive(t *testing.T, entry string) string {
	var out strings.Builder
	zipped := gzip.NewWriter(&out)
	writer := tar.NewWriter(zipped)
	if err := errors.Join(writer.WriteHeader(&tar.Header{Name: entry}), writer.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestDiscovery(t *testing.T) {
	tree{
		"charts/shop/Chart.yaml":                 chart("shop"),
		"charts/shop/ci/ha-values.yaml":          "replicas: 3",
		"charts/shop/ci/small-values.yml":        "",
		"charts/shop/ci/notes.yaml":              "",
		"charts/shop/charts/db/Chart.yaml":       chart("db"),
		"charts/shop/templates/scenario.yaml":    "{{ a template }}",
		"charts/shop/tests/report/scenario.yaml": "chart: ../..",
		"charts/common/Chart.yaml":               chart("common") + "type: library",
		"deploy/kustomization.yaml":              "",
		"deploy/base/kustomization.yaml":         "",
		"dist/cart-1.0.0.tgz":                    archive(t, "cart/Chart.yaml"),
		"dist/damaged.tgz":                       "not gzip",
		"dist/sources.tar.gz":                    archive(t, "src/main.go"),
		"parts/kustomization.yml":                "kind: Component",
		"scenarios/bug/scenario.yml":             "chart: chart",
		"scenarios/bug/chart/Chart.yaml":         chart("own"),
		"scenarios/_shared/Chart.yaml":           chart("shared"),
		".cache/Chart.yaml":                      chart("hidden"),
		"mine.yaml":                              "",
	}.Enter(t)
	if err := errors.Join(os.Symlink("..", "scenarios/loop"), os.Symlink("shop", "charts/zlink")); err != nil {
		t.Fatal(err)
	}
	none := scenario.Overrides{}
	all := []string{"shop/ha", "shop/small", "report", "deploy", "cart-1.0.0", "damaged", "bug"}
	equal(t, names(load(t, none, ".")), all)
	equal(t, names(load(t, none, ".", "charts/shop", "./deploy/")), all)
	equal(t, names(load(t, none, "charts/shop")), []string{"shop/ha", "shop/small"})
	equal(t, names(load(t, none, "charts/shop/Chart.yaml", "deploy/kustomization.yaml")),
		[]string{"shop/ha", "shop/small", "deploy"})
	equal(t, names(load(t, scenario.Overrides{ValuesFiles: []string{"mine.yaml"}}, "charts/shop")), []string{"shop"})
	equal(t, load(t, none, "charts/shop")[0].Values, values{"replicas": 3.0})
}

func TestNamesAreUnique(t *testing.T) {
	tree{
		"stable/redis/Chart.yaml": chart("redis"), "incubator/redis/Chart.yaml": chart("redis"),
		"web/Chart.yaml": chart("web"), "web/ci/a-values.yaml": "", "web/ci/a-values.yml": "",
	}.Enter(t)
	equal(t, names(load(t, scenario.Overrides{}, ".")), []string{"incubator/redis", "stable/redis", "web/a", "web/a-2"})
}

func TestOddPaths(t *testing.T) {
	const folder = "mes chartes [été] 100%/bou tique"
	tree{
		folder + "/Chart.yaml": chart("shop"), folder + "/ci/très grand-values.yaml": "size: 9",
		"é/scenario.yaml": `{chart: "../` + folder + `", valuesFiles: ["a b#.yaml"]}`, "é/a b#.yaml": "size: 1",
	}.Enter(t)
	got := load(t, scenario.Overrides{}, ".")
	equal(t, names(got), []string{"shop/très grand", "é"})
	equal(t, []any{got[0].Values["size"], got[1].Values["size"]}, []any{9.0, 1.0})
}
