package judge

import (
	"github.com/lifecycle/lifecycle/pkg/record"
)

// gapKind is a sort of gap. Its noun and state sum it up in a headline, as in
// "2 controllers not run"; without a state it counts among the things unchecked.
type gapKind struct {
	name        record.GapKind
	noun, state string
}

// The kinds that judging finds. The harness records others.
var (
	clusterFailed       = gapKind{name: record.GapCluster}
	incomplete          = gapKind{name: "incomplete"}
	noAuditLog          = gapKind{"no-audit-log", "", "no audit log"}
	standInCRDs         = gapKind{record.GapStandIn, "", "stand-in CRDs"}
	hookNotRun          = gapKind{"hook-not-run", "hook", "not run"}
	hookInToolbox       = gapKind{"toolbox", "hook", "run in the toolbox"}
	logLost             = gapKind{"log-incomplete", "log", "lost"}
	logCut              = gapKind{"log-incomplete", "log", "cut"}
	selectorIdle        = gapKind{record.GapIdle, "selector", "not exercised"}
	controllerNotRun    = gapKind{"controller-not-run", "controller", "not run"}
	workloadNotRun      = gapKind{"workload-not-run", "workload", "not run"}
	workloadSimulated   = gapKind{"workload-not-run", "workload", "simulated"}
	sidecarSimulated    = gapKind{"workload-not-run", "sidecar", "simulated"}
	workloadInToolbox   = gapKind{"toolbox", "workload", "run in the toolbox"}
	cronJobNotRun       = gapKind{"workload-not-run", "CronJob", "not run"}
	claimNotBound       = gapKind{"workload-not-run", "claim", "not bound"}
	neighbourMissing    = gapKind{record.GapNotProvoked, "neighbour", "not installed"}
	ownerNotJudged      = gapKind{"owner-not-judged", "owner reference", "not judged"}
	webhookNotCalled    = gapKind{"webhook-not-called", "webhook", "not called"}
	removalNotSeenToEnd = gapKind{"removal-not-seen", "removal", "not seen to end"}
)

// recordedKinds are those of the harness's that a headline names.
var recordedKinds = []gapKind{
	standInCRDs, {record.GapIdle, "cleanup", "not exercised"}, {record.GapClusterPart, "cluster feature", "stood in for"},
	{record.GapNotInstalled, "release", "not installed"},
}

// kindsOfCluster are those that come of what the cluster is, rather than of what happened on it.
var kindsOfCluster = []gapKind{standInCRDs, workloadSimulated, sidecarSimulated, controllerNotRun, workloadInToolbox, hookInToolbox, hookNotRun, webhookNotCalled}
