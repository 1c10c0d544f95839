package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// gapLines describes what a scenario's run could not observe. It leaves out the gaps that are among the scenario's reasons.
//
// If the cluster has the same limit for several objects of one kind, they share a line, as in
// "Deployment/a was simulated. Likewise Deployment/b, Deployment/c."
func gapLines(s *report.Scenario) []string {
	type limit struct {
		gapKind             record.GapKind
		objectKind, allowed string
	}
	var lines []string
	lineOfLimit := map[limit]int{}
	otherObjects := map[int][]string{}
	for _, gap := range s.Gaps {
		if slices.Contains(s.Reasons, gap.Message) || isListedWithCoverage(gap) {
			continue
		}
		if isClusterLimit(gap) {
			key := limit{gap.Kind, gap.Object.Kind, gap.Allowed}
			if i, seen := lineOfLimit[key]; seen {
				otherObjects[i] = append(otherObjects[i], gap.Object.String())
				continue
			}
			lineOfLimit[key] = len(lines)
		}
		lines = append(lines, gap.Message)
	}
	for i, objects := range otherObjects {
		lines[i] += likewise(objects)
	}
	return lines
}

// isClusterLimit reports whether a gap only says that the cluster could not run or call one object as production would.
func isClusterLimit(gap record.Gap) bool {
	row := catalog.GapOfKind(gap.Kind)
	return (row.ClusterLimit || row.PodNotRun) && gap.Object.Kind != "" && !gap.Blocking
}

func likewise(objects []string) string {
	const maxNamed = 3
	list := strings.Join(objects[:min(len(objects), maxNamed)], ", ")
	if more := len(objects) - maxNamed; more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return " Likewise " + list + "."
}
