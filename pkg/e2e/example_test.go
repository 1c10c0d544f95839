package e2e_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/lifecycle/lifecycle/pkg/assert"
	"github.com/lifecycle/lifecycle/pkg/e2e"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The two functions are the TestMain and a test of a chart repository.
func Example() {
	suite := e2e.New("--parallel=4")

	_ = func(m *testing.M) { os.Exit(suite.Run(m)) }

	_ = func(t *testing.T) {
		suite.Test(t, "../charts",
			e2e.BeforeUninstall(func(ctx context.Context, live e2e.Live) error {
				return live.Client.Resources().Get(ctx, live.Release+"-settings", live.Namespace, &corev1.ConfigMap{})
			}),
			e2e.Assess("no 403", func(t *testing.T, recording *record.Recording, _ assert.Result) {
				for _, request := range recording.Requests {
					if request.Code == 403 {
						t.Errorf("%s may not %s %s", request.By.User, request.Verb, request.Resource)
					}
				}
			}))
	}
}

// In an Environment of your own, Setup and Finish start and remove the cluster.
func ExampleSuite_Setup() {
	suite := e2e.New("--fail-on=warnign")
	_ = env.New().Setup(suite.Setup).Finish(suite.Finish)

	_, err := suite.Setup(context.Background(), envconf.New())
	fmt.Println(err)
	// Output: invalid argument "warnign" for "--fail-on" flag: unknown value "warnign"; did you mean "warning"?
}
