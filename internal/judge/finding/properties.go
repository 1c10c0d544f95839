package finding

import (
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Properties are what a check states about a fault, so that the fault can be related to
// other findings, to gaps and to the installer. The zero value of each field states nothing.
type Properties struct {
	// ProvenByManifests is set when the manifests alone prove the fault, so that no gap can have caused it.
	ProvenByManifests bool
	// Presumed is set with ProvenByManifests when a hook that really runs without the fault refutes it.
	Presumed bool
	// Related are further objects of the chart that the fault depends on.
	Related []record.Ref
	// Hook is the run of a hook that the fault is about.
	Hook *index.HookRun
	// Phase is the install, upgrade, rollback or uninstall that went wrong.
	Phase *record.Phase
	// NotReady is set when Phase failed because the installer waited in vain for the object.
	NotReady bool
	// RequestRefused is set when Phase failed because the API server refused a request of the installer.
	RequestRefused bool
	// Survivor is the object that outlived the release, or that still has a change made by the release.
	Survivor *index.Object
	// Held is the object whose finalizer keeps Survivor from going. It may be Survivor itself.
	Held *index.Object
	// Cleanup says what would have removed Survivor or undone the change to it.
	Cleanup Cleanup
	// Awaited is a missing object that the release needed, and that another program, such as an operator, may have had to
	// create.
	Awaited *record.Ref
	// UsersToCreate is a missing object that the chart leaves to its user.
	UsersToCreate *record.Ref
	// MeantForNamespace is the namespace that the chart's defaults expect the release in, if the fault is that it is elsewhere.
	MeantForNamespace string
	// StandInGroups are the API groups of the stand-in CRDs without which the chart would not have rendered the object.
	StandInGroups []string
	// Culprit is the Job or workload that caused the fault, if that is not the finding's own object.
	Culprit record.Ref
	// ScriptMistake is set when a hook's command is wrong whatever objects it meets, as with an unknown flag.
	ScriptMistake bool
	// ValueRegenerated is set when the fault is that the chart generated a Secret's value again.
	ValueRegenerated bool
	// InstallerDifference says how Flux or Argo CD differs from Helm, if the fault shows only because of that.
	InstallerDifference string
	// FollowsFailure is set on a fault that only ever comes after a failure, and so is never the cause of one.
	FollowsFailure bool
	// CauseMayBeEarlier is set when a suspect may also be a finding of an earlier lifecycle.
	CauseMayBeEarlier bool

	// Parts names the separate faults that the draft sums up, such as each denied permission.
	Parts []string
	// Without returns a draft of the same fault that leaves out some parts, or nil if no others remain.
	// It must be set if Parts is.
	Without func(parts []string) *Draft
}

// Cleanup says what a pod would have had to do for a surviving object not to be a fault.
type Cleanup int

// The sorts of cleanup.
const (
	// DeleteOrAdopt is to delete the object, or to give it an owner that is deleted.
	DeleteOrAdopt Cleanup = iota
	// DeleteHookObject is to delete an object that the installer created as a hook, which no controller looks after.
	DeleteHookObject
	// RevertChange is to write the earlier value back.
	RevertChange
	// RemoveFinalizer is to do a finalizer's work and then remove the finalizer.
	RemoveFinalizer
)

// IsAboutUsersSurvivor reports whether the fault is that an object which the scenario created as a user would have, outlived
// the release.
func (d *Draft) IsAboutUsersSurvivor() bool {
	return d.Survivor != nil && d.Survivor.Party == record.PartyUser
}

// IsStuckOnFinalizer reports whether the fault is that a finalizer holds an object.
func (d *Draft) IsStuckOnFinalizer() bool { return d.Cleanup == RemoveFinalizer }

// IsAboutInstall reports whether the fault is a failed install, upgrade, rollback or reinstall.
func (d *Draft) IsAboutInstall() bool { return d.Phase != nil && d.Phase.Name != record.PhaseUninstall }
