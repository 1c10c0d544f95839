package scenario_test

import (
	"fmt"
	"log"

	"github.com/lifecycle/lifecycle/pkg/scenario"
)

func ExampleLoad() {
	paths := []string{"../../internal/plan/scenario/testdata/v1"}
	scenarios, err := scenario.Load(paths, scenario.Overrides{Set: []string{"replicas=5"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range scenarios {
		if s.Err != nil {
			log.Fatal(s.Err)
		}
		fmt.Println(s.Name, s.Values["replicas"], len(s.Policy.Expect))
	}
	// Output:
	// v1/bug 5 2
	// v1/fixed 5 0
}
