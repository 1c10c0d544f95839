package scenario_test

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/plan/scenario"
)

func TestWhenVariantsAreOn(t *testing.T) {
	dir := t.TempDir()
	tree{
		"shop/Chart.yaml": chart("shop"), "shop/ci/ha-values.yaml": "replicas: 2", "shop/.lifecycle.yaml": "release: mine",
		"quiet/Chart.yaml": chart("quiet"), "quiet/.lifecycle.yaml": "variants: false",
		"theirs.yaml": "replicas: 3", "plain.yaml": "chart: shop", "eager.yaml": "{chart: shop, variants: true}",
	}.Write(t, dir)
	t.Chdir(dir)
	for name, test := range map[string]struct {
		path string
		scenario.Overrides
		want bool
	}{
		"a chart with ci files and defaults": {path: "shop", want: true},
		"with --set":                         {"shop", scenario.Overrides{Set: []string{"a=b"}}, true},
		"with -f":                            {"shop", scenario.Overrides{ValuesFiles: []string{"theirs.yaml"}}, false},
		"a scenario file":                    {path: "plain.yaml"},
		"the key turns them on":              {path: "eager.yaml", want: true},
		"the key turns them off":             {path: "quiet"},
		"the flag turns them on":             {"quiet", scenario.Overrides{Variants: new(true)}, true},
		"the flag turns them off":            {"eager.yaml", scenario.Overrides{Variants: new(false)}, false},
	} {
		if got := load(t, test.Overrides, test.path)[0].Variants; got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
