package harness_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lifecycle/lifecycle/pkg/assert"
	"github.com/lifecycle/lifecycle/pkg/harness"
	"github.com/lifecycle/lifecycle/pkg/scenario"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	ctx := context.Background()
	scenarios, err := scenario.Load([]string{"../../scenarios/statefulset-claims-stay"}, scenario.Overrides{})
	check(err)
	h, err := harness.New(harness.Options{Cluster: "embedded"})
	check(err)
	plan, err := h.Plan(ctx, scenarios[0])
	check(err)

	check(h.Start(ctx))
	defer func() { check(h.Close()) }()
	recording, err := h.Run(ctx, plan)
	check(err)

	for _, finding := range assert.Judge(recording, assert.Error).Findings {
		fmt.Println(finding.Check, finding.Object)
	}
	// Output: leftover-pvc PersistentVolumeClaim/data-shop-0
}
