package gaps

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// recordedGaps returns the gaps that the harness wrote into the recording.
func recordedGaps(rel *index.Release) []*Gap {
	var all []*Gap
	for _, recorded := range rel.Gaps {
		switch {
		case recorded.Kind == record.GapShared:
		// A scenario shares a cluster with others only if it can change nothing beyond its own objects, so nothing was missed.
		case recorded.Blocking:
			all = append(all, clusterFailure("%s", recorded.Message))
		default:
			gap := &Gap{Type: catalog.GapOfKind(recorded.Kind), Object: recorded.Object, Message: recorded.Message}
			if recorded.MayFailInstall {
				gap.mayCause = func(draft *finding.Draft) bool { return draft.IsAboutInstall() && !draft.ProvenByManifests }
			}
			all = append(all, gap)
		}
	}
	return all
}

// incompleteRecording returns a gap if the recording lacks something that judging needs, or else nil.
func incompleteRecording(rel *index.Release) *Gap {
	if _, known := catalog.ProbeNamed(rel.Probe); !known {
		gap := newGap(catalog.IncompleteRecording, noObject,
			"Nothing was judged, since the probe is of a later release: upgrade lifecycle.")
		gap.Blocking = true
		return gap
	}
	if rel.Phase(record.PhaseUninstall) != nil {
		return nil
	}
	if rel.DeclaredBy.Name != "" {
		return newGap(catalog.RemovalNotSeen, rel.DeclaredBy, "%s was never deleted, so its release was not uninstalled.",
			rel.DeclaredBy)
	}
	recorded := recordedGaps(rel)
	alreadyBlocked := slices.ContainsFunc(recorded, func(gap *Gap) bool { return gap.Blocking })
	endsEarly := len(rel.Phases) > 0 && rel.Probe == "" && !alreadyBlocked
	isEmpty := len(rel.Phases) == 0 && len(recorded) == 0
	if !endsEarly && !isEmpty {
		return nil
	}
	gap := newGap(catalog.IncompleteRecording, noObject, "The recording ends before the uninstall.")
	gap.Blocking = true
	return gap
}

// nothingInstalledGap returns a blocking gap if the install succeeded but neither it nor
// the uninstall had an object to create, so that a pass would mean nothing. Otherwise it returns nil.
func nothingInstalledGap(rel *index.Release) *Gap {
	install := rel.Phase(record.PhaseInstall)
	if rel.Probe != "" || install == nil || index.PhaseFailed(install) {
		return nil
	}
	isApplied := func(m *record.Manifest) bool { return isAppliedInOrdinaryLifecycle(rel, m) }
	if slices.ContainsFunc(rel.Manifests.All, isApplied) || slices.ContainsFunc(rel.Objects.All, rel.Owns) {
		return nil
	}
	reason := "it renders no objects"
	if len(rel.Release.Manifests)+len(rel.Dropped) > 0 {
		reason = "it renders only hooks that do not run in an install or an uninstall"
	}
	gap := newGap(catalog.NothingInstalled, rel.Ref(),
		"%s installed nothing, so nothing was tested: %s. Give it values that turn its templates on.", rel.Ref(), reason)
	gap.Blocking = true
	return gap
}

// isAppliedInOrdinaryLifecycle reports whether the install or the uninstall creates a manifest's object.
func isAppliedInOrdinaryLifecycle(rel *index.Release, m *record.Manifest) bool {
	return m.Hook == nil ||
		!rel.InstallHooksOff && m.Hook.On("pre-install", "post-install", kube.SyncEvent) ||
		!rel.UninstallHooksOff && m.Hook.On("pre-delete", "post-delete")
}
