package catalog

import (
	"slices"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// GapType identifies a row of the table of gaps. A gap is something that a run could not observe.
// Several types may share one kind, which is the name that reports and "allow" entries use.
type GapType int

// The types of gap.
const (
	ClusterFailed GapType = iota
	IncompleteRecording
	NothingInstalled
	ReleaseNotInstalled
	NotFollowed
	NoAuditLog
	NotWatched
	UnknownOrigin
	EarlierRemains
	StandInCRDs
	NoOperatorBehindStandIn
	StandInClusterFeature
	CleanupNotExercised
	SelectorNotExercised
	NoSample
	NotProvoked
	ProbeNotCompleted
	NeighbourNotInstalled
	HookNotRun
	HookInToolbox
	LogLost
	LogCut
	ControllerNotRun
	ControllerHindered
	WorkloadNotRun
	WorkloadNeedsRealCluster
	WorkloadSimulated
	WorkloadInToolbox
	SidecarSimulated
	CronJobNotRun
	PVCNotBound
	OwnerNotJudged
	WebhookNotCalled
	RemovalNotSeen
	NeedsSetUp
	VariantNotRun
	HookNotReached
	TestsFailed
)

// Gap is a row of the table of gaps.
type Gap struct {
	Kind record.GapKind
	// Noun and State summarize the gaps of this type in a report's headline, as in "2 controllers not run". If Noun is
	// empty, the headline gives no number. Every row has a State.
	Noun, State string
	// Priority decides which gaps a headline names when it cannot name them all. The highest priority comes first.
	Priority int
	// Recorded is set if the harness writes gaps of this type into the recording. Gaps of the other types are found later,
	// by judging the recording.
	Recorded bool
	// ClusterLimit is set when the gap comes from what the cluster cannot run, so that every probe would repeat it.
	ClusterLimit bool
	// PodNotRun is set when the gap says that the containers of the object that it names did not really run.
	PodNotRun bool
	// NeverAllowed is set when no "allow" entry may accept the gap.
	NeverAllowed bool
}

// These kinds of gap are shared by several rows. They are found by judging and never recorded, so pkg/record does not define
// them.
const (
	workloadNotRun record.GapKind = "workload-not-run"
	logIncomplete  record.GapKind = "log-incomplete"
	toolbox        record.GapKind = "toolbox"
)

// Gaps is the table of gaps, indexed by GapType.
var Gaps = []Gap{
	ClusterFailed:           {Kind: record.GapCluster, State: "the cluster failed", Recorded: true, NeverAllowed: true},
	IncompleteRecording:     {Kind: "incomplete", State: "the recording is incomplete", NeverAllowed: true},
	NothingInstalled:        {Kind: "nothing-installed", State: "nothing installed", Priority: 7},
	ReleaseNotInstalled:     {Kind: record.GapNotInstalled, Noun: "release", State: "not installed", Priority: 5, Recorded: true},
	NotFollowed:             {Kind: record.GapNotFollowed, Noun: "setting", State: "not followed", Priority: 5, Recorded: true},
	NoAuditLog:              {Kind: "no-audit-log", State: "no audit log"},
	NotWatched:              {Kind: record.GapUnwatched, State: "some kinds not watched", Recorded: true},
	UnknownOrigin:           {Kind: record.GapOrigin, State: "objects of unknown origin", Recorded: true},
	EarlierRemains:          {Kind: record.GapRemains, State: "objects left by an earlier run", Recorded: true},
	StandInCRDs:             {Kind: record.GapStandIn, State: "stand-in CRDs", Recorded: true, ClusterLimit: true},
	NoOperatorBehindStandIn: {Kind: record.GapStandIn, State: "an operator is missing"},
	StandInClusterFeature:   {Kind: record.GapClusterPart, Noun: "cluster feature", State: "stood in for", Recorded: true},
	CleanupNotExercised:     {Kind: record.GapIdle, Noun: "cleanup", State: "not exercised", Priority: 2, Recorded: true},
	SelectorNotExercised:    {Kind: record.GapIdle, Noun: "selector", State: "not exercised", Priority: 3},
	NoSample:                {Kind: record.GapNoSample, State: "kinds without a sample", Priority: 3, Recorded: true},
	NotProvoked:             {Kind: record.GapNotProvoked, Noun: "test step", State: "left out", Recorded: true},
	ProbeNotCompleted:       {Kind: record.GapNotProvoked, Noun: "probe", State: "not completed", Priority: 5},
	NeighbourNotInstalled:   {Kind: record.GapNotProvoked, Noun: "neighbour", State: "not installed"},

	HookNotRun:    {Kind: "hook-not-run", Noun: "hook", State: "not run", Priority: 6, ClusterLimit: true, PodNotRun: true},
	HookInToolbox: {Kind: toolbox, Noun: "hook", State: "run in the toolbox", Priority: 6, ClusterLimit: true},
	LogLost:       {Kind: logIncomplete, Noun: "log", State: "lost"},
	LogCut:        {Kind: logIncomplete, Noun: "log", State: "cut"},

	ControllerNotRun: {
		Kind: "controller-not-run", Noun: "controller", State: "not run", Priority: 7, ClusterLimit: true, PodNotRun: true,
	},
	ControllerHindered:       {Kind: workloadNotRun, Noun: "controller", State: "cut off", Priority: 4, ClusterLimit: true},
	WorkloadNotRun:           {Kind: workloadNotRun, Noun: "workload", State: "not run", Priority: 4, PodNotRun: true},
	WorkloadNeedsRealCluster: {Kind: workloadNotRun, Noun: "workload", State: "not run", PodNotRun: true},
	WorkloadSimulated:        {Kind: workloadNotRun, Noun: "workload", State: "simulated", ClusterLimit: true, PodNotRun: true},
	WorkloadInToolbox:        {Kind: toolbox, Noun: "workload", State: "run in the toolbox", ClusterLimit: true},
	SidecarSimulated:         {Kind: workloadNotRun, Noun: "sidecar", State: "simulated", ClusterLimit: true, PodNotRun: true},
	CronJobNotRun:            {Kind: workloadNotRun, Noun: "CronJob", State: "not run", Priority: 1, PodNotRun: true},
	PVCNotBound:              {Kind: workloadNotRun, Noun: "PVC", State: "not bound", PodNotRun: true},

	OwnerNotJudged:   {Kind: "owner-not-judged", Noun: "owner reference", State: "not judged"},
	WebhookNotCalled: {Kind: "webhook-not-called", Noun: "webhook", State: "not called", ClusterLimit: true},
	RemovalNotSeen:   {Kind: "removal-not-seen", Noun: "removal", State: "not seen to end"},
	NeedsSetUp:       {Kind: "needs-set-up", Noun: "object", State: "left to the user", Priority: 5},

	VariantNotRun:  {Kind: record.GapVariant, Noun: "variant", State: "not run", Priority: 2, Recorded: true},
	HookNotReached: {Kind: "hook-not-reached", Noun: "hook", State: "not run", Priority: 6},
	TestsFailed:    {Kind: "tests-failed", State: "helm test failed", Priority: 1},
}

// GapOfKind returns the row for a kind of gap. Where several rows share the kind, it prefers the one
// for gaps that the harness records. An unknown kind gets a row that no "allow" entry may accept.
func GapOfKind(kind record.GapKind) Gap {
	if i := slices.IndexFunc(Gaps, func(row Gap) bool { return row.Kind == kind && row.Recorded }); i >= 0 {
		return Gaps[i]
	}
	if i := slices.IndexFunc(Gaps, func(row Gap) bool { return row.Kind == kind }); i >= 0 {
		return Gaps[i]
	}
	return Gap{Kind: kind, NeverAllowed: true}
}

// AllowedGaps returns the kinds of gap that an "allow" entry may accept, sorted.
func AllowedGaps() []string {
	var kinds []string
	for _, row := range Gaps {
		if !row.NeverAllowed {
			kinds = append(kinds, string(row.Kind))
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}
