package assert_test

import (
	"fmt"
	"time"

	"github.com/lifecycle/lifecycle/pkg/assert"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// A recording usually comes from package harness or from record.Read. In this
// one, a Secret that was made during the install is still there at the end.
func ExampleJudge() {
	start := time.Now()
	recording := &record.Recording{
		Start:   start,
		Release: record.Release{Name: "shop", Namespace: "tenant"},
		Phases: []record.Phase{
			{Name: record.PhaseInstall, Start: start},
			{Name: record.PhaseUninstall, Start: start.Add(5 * time.Second)},
		},
		Objects: []record.Object{{
			Ref:     record.Ref{Kind: "Secret", Namespace: "tenant", Name: "token"},
			Party:   record.PartyRelease,
			Created: record.Act{At: start.Add(2 * time.Second)},
		}},
	}

	result := assert.Judge(recording, assert.Error)
	fmt.Println(result.Verdict)
	for _, finding := range result.Findings {
		fmt.Println(finding.Severity, finding.Check, finding.Object)
		fmt.Println(finding.Evidence[0])
	}
	// Output:
	// fail
	// error leftover Secret/token
	// +2.0s  created: release → Secret/token
}
