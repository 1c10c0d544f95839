package catalog

import "github.com/lifecycle/lifecycle/pkg/record"

const (
	bringTheImage = `Make the image available (with --load-image, "images", or a run without --pull never), or use --cluster kind.`
	useOwnCluster = "Run it on a cluster that lifecycle starts itself: --cluster kind or --cluster embedded."
	runAgainAlone = "Run it again. If that gives the same, add --parallel 1 -v, and run lifecycle doctor."
)

// nextSteps says, for each kind of gap that can make a verdict inconclusive, what a user can do to close it.
var nextSteps = map[record.GapKind]string{
	record.GapCluster:      runAgainAlone,
	record.GapNotInstalled: "Remove the cause that is named for that release, and run it again.",
	record.GapUnwatched:    useOwnCluster,
	record.GapStandIn:      `Install the real operator first: list its chart under "requires".`,
	record.GapNotProvoked:  "Mend the step that failed, or leave that probe out of --probes.",
	workloadNotRun:         bringTheImage,
	logIncomplete:          runAgainAlone,
	toolbox:                bringTheImage,
	"incomplete":           "Run the scenario again, and let it finish.",
	"nothing-installed":    "Give the values that make the chart install something, with -f or --set.",
	"needs-set-up":         "Add the line that is named above to .lifecycle.yaml.",
	"no-audit-log":         useOwnCluster,
	"hook-not-run":         bringTheImage,
	"controller-not-run":   bringTheImage,
	"owner-not-judged":     "Run it with --cluster kind.",
	"webhook-not-called":   bringTheImage,
	"removal-not-seen":     "Run it again with a longer --timeout.",
}

// HowToClose says what a user can do so that a run has no gap of a kind. It returns "" if only the gap's message can say.
func HowToClose(kind record.GapKind) string { return nextSteps[kind] }
