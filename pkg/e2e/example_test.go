package e2e_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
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

// Setup and Finish start and remove the cluster, and are the env funcs of an
// Environment of your own: env.New().Setup(suite.Setup).Finish(suite.Finish).
func ExampleSuite_Setup() {
	ctx, cfg := context.Background(), envconf.New()
	suite := e2e.New("--cluster=embedded")
	defer func() {
		_, err := suite.Finish(ctx, cfg)
		fmt.Println("finished:", err)
	}()
	if _, err := suite.Setup(ctx, cfg); err != nil {
		fmt.Println(err)
		return
	}

	var namespace corev1.Namespace
	err := cfg.Client().Resources().Get(ctx, "default", "", &namespace)
	fmt.Println(namespace.Status.Phase, err)
	// Output:
	// Active <nil>
	// finished: <nil>
}
