// Package scenarios_test runs every folder here. A new scenario needs no Go code.
//
// LIFECYCLE_<FLAG> configures the run, as in LIFECYCLE_CLUSTER=kind.
package scenarios_test

import (
	"os"
	"runtime"
	"testing"

	"github.com/lifecycle/lifecycle/pkg/e2e"
)

var suite *e2e.Suite

func TestMain(m *testing.M) {
	cluster := "kind"
	if runtime.GOOS == "linux" {
		cluster = "embedded" // needs no container engine
	}
	suite = e2e.New("--cluster="+cluster, "--pull=never", "--parallel=4")
	os.Exit(suite.Run(m))
}

func TestScenarios(t *testing.T) { suite.Test(t, ".", printedFix) }
