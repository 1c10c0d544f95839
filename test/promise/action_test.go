package promise

import (
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestTheActionSavesItsProgramBeforeAChartCanFail(t *testing.T) {
	type step struct {
		Uses, Run string
		With      struct{ Path string }
	}
	var action struct{ Runs struct{ Steps []step } }
	text, err := os.ReadFile("../../action.yml")
	if err == nil {
		err = yaml.Unmarshal(text, &action)
	}
	if err != nil {
		t.Fatal(err)
	}
	steps := action.Runs.Steps
	var order []int
	for _, mark := range []string{"actions/cache/restore@", "go build", "actions/cache/save@", `lifecycle" run`} {
		order = append(order, slices.IndexFunc(steps, func(s step) bool { return strings.Contains(s.Uses+s.Run, mark) }))
	}
	if order[0] < 0 || !slices.IsSorted(order) || steps[order[0]].With != steps[order[2]].With {
		t.Errorf("restoring, building, saving and running are the steps %v of %+v", order, steps)
	}
}
