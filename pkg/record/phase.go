package record

import "time"

// PhaseName names a step of a lifecycle.
type PhaseName string

// The phases, in the order in which they run.
const (
	PhasePrepare      PhaseName = "prepare" // the namespace, "requires" and the objects of PartyBystander
	PhaseInstall      PhaseName = "install"
	PhaseCronJobs     PhaseName = "cronJobs"  // only if the release has CronJobs
	PhaseTest         PhaseName = "test"      // only if the release has test hooks
	PhaseUpgrade      PhaseName = "upgrade"   // the upgrade and rollback probes only
	PhaseRollback     PhaseName = "rollback"  // the rollback probe only
	PhaseNeighbour    PhaseName = "neighbour" // the neighbour probe only, once for each neighbour
	PhaseAfterInstall PhaseName = "afterInstall"
	PhaseSamples      PhaseName = "samples"   // the samples and operator-restart probes only
	PhaseUninstall    PhaseName = "uninstall" // twice if a probe made the first one fail
	PhaseSettle       PhaseName = "settle"    // the wait until nothing more is being deleted
	PhaseReinstall    PhaseName = "reinstall" // the probes that install again, once for each name
)

// Phase is one step of a lifecycle and its result.
type Phase struct {
	Name PhaseName `json:"name"`
	// Release and Namespace are set when the phase acts on one of the Neighbours or of the Stack.
	Release   string    `json:"release,omitempty"`
	Namespace string    `json:"namespace,omitempty"`
	Start     time.Time `json:"start"`
	End       time.Time `json:"end"`
	// Error is what the installer, or the step, said when it failed.
	Error string `json:"error,omitempty"`
	// Staged is set if a probe caused the failure on purpose, so that it is not the chart's fault.
	Staged bool `json:"staged,omitempty"`
	// Stop is set when the harness ended a wait that could not succeed.
	Stop *Stop `json:"stop,omitempty"`
	// Unreadable is the object that the installer's post-renderer could not read, if that is why it failed.
	Unreadable Ref `json:"unreadable,omitzero"`
	// Unserved is the object whose kind was not served when Argo CD's sync began, if that is why it failed.
	Unserved Ref `json:"unserved,omitzero"`
}

// Stop says why the harness ended a wait early.
type Stop struct {
	// Object is the Job, workload or bare Pod that could not go on.
	Object Ref `json:"object"`
	// Cause is what was observed, such as `serviceaccount "x" not found`.
	Cause string `json:"cause"`
}

// Probe names an additional lifecycle that is set up to provoke one kind of fault.
type Probe string

// The probes. docs/checks.md says what each does.
const (
	ProbeReinstall          Probe = "reinstall"
	ProbeUpgrade            Probe = "upgrade"
	ProbeNeighbour          Probe = "neighbour"
	ProbeFailedInstall      Probe = "failed-install"
	ProbeRetry              Probe = "retry"
	ProbeSlowHook           Probe = "slow-hook"
	ProbeSlowDelete         Probe = "slow-delete"
	ProbeRestricted         Probe = "restricted"
	ProbeRollback           Probe = "rollback"
	ProbeLongName           Probe = "long-name"
	ProbeQuickReinstall     Probe = "quick-reinstall"
	ProbeInterruptedInstall Probe = "interrupted-install"
	ProbeOperatorRestart    Probe = "operator-restart"
	ProbeWrongOrder         Probe = "wrong-order"
)

// These probes need not be requested. They always run if the chart gives them something to provoke.
const (
	ProbePlanted    Probe = "planted"
	ProbeAbsentType Probe = "absent-type"
	ProbeSamples    Probe = "samples"
)

// ProbeRepair is run only by "lifecycle fix", on a chart that it has edited.
const ProbeRepair Probe = "repair"

// Phase returns the last phase of that name, or nil.
func (r *Recording) Phase(name PhaseName) *Phase {
	for i := len(r.Phases) - 1; i >= 0; i-- {
		if r.Phases[i].Name == name {
			return &r.Phases[i]
		}
	}
	return nil
}
