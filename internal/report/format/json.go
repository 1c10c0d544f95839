package format

import (
	"io"

	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

// jsonReport is a report whose scenarios have one more, computed, key. Its own fields hide those of the embedded report.
type jsonReport struct {
	Version   int            `json:"version"`
	Scenarios []jsonScenario `json:"scenarios"`
	*report.Report
}

type jsonScenario struct {
	report.Scenario
	// Repairable is the length of Repairs.
	Repairable int `json:"repairable,omitempty"`
}

func writeJSON(w io.Writer, r *report.Report) error {
	scenarios := make([]jsonScenario, len(r.Scenarios))
	for i, s := range r.Scenarios {
		scenarios[i] = jsonScenario{Scenario: s, Repairable: len(s.Repairs)}
	}
	return terminal.WriteJSON(w, jsonReport{Version: r.Version, Scenarios: scenarios, Report: r})
}
