package causes

import (
	"regexp"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// explainInstaller says why a fault shows under Flux or Argo CD if it would not show
// under Helm, and what those controllers do after a failed uninstall.
func explainInstaller(rel *index.Release, drafts []*finding.Draft) {
	traits := rel.Environment.Traits
	if !traits.Reconciles {
		return
	}
	for _, draft := range drafts {
		if draft.Release != rel {
			continue
		}
		for _, find := range differencesFromHelm {
			if difference := find(rel, draft); difference != "" {
				draft.AddFact("only under %s: %s", traits.Title, difference)
				break
			}
		}
		if draft.HasRole(catalog.FailedUninstall) {
			draft.AddFact("%s %s", traits.Title, afterFailedUninstall(traits, draft))
		}
	}
}

// afterFailedUninstall says what Flux or Argo CD does after a failed uninstall, in words that follow the installer's name.
func afterFailedUninstall(traits record.Traits, draft *finding.Draft) string {
	failedInPreDelete := draft.Hook != nil && draft.Hook.Event == "pre-delete"
	switch {
	case traits.NeverTimesOut && draft.Hook != nil:
		return "would create the hook again and again, and the Application would stay"
	case traits.NeverTimesOut:
		return "has no timeout, so the Application would stay for good"
	case failedInPreDelete || draft.RequestRefused:
		return "would try again without end, and the HelmRelease would stay"
	}
	return "would count its next try as a success: the HelmRelease goes, and the rest stays"
}

// differencesFromHelm are tried in order. Each function returns a phrase that says how the installer differs from Helm, if
// that difference caused the draft's fault, or else "". A function that knows a better fix also replaces the advice.
var differencesFromHelm = []func(*index.Release, *finding.Draft) string{
	differenceStatedByCheck,
	differenceInAppliedObject,
	differenceInWaiting,
	differenceInHookEvents,
	differenceInLookup,
	differenceInHookOrder,
}

func differenceStatedByCheck(_ *index.Release, draft *finding.Draft) string {
	return draft.InstallerDifference
}

// fluxVersion matches the digest or the generation that Flux appends to the version of a chart.
var fluxVersion = regexp.MustCompile(`\d\+[0-9a-f]{12}\b|\d\.\d+\.\d+(-[\w.-]+)?\+1\b`)

// differenceInAppliedObject recognises an API server's refusal of something that the installer added to an object.
func differenceInAppliedObject(rel *index.Release, draft *finding.Draft) string {
	if draft.Phase == nil {
		return ""
	}
	m := rel.Manifests.Get(draft.Object)
	installerError := describe.PhaseError(draft.Phase)
	if fluxVersion.MatchString(installerError) {
		draft.Advise("Wherever the chart's version goes into a label or a name, pass it through `replace \"+\" \"_\"`.")
		draft.Propose(remedy.ShowObject(m))
		return `with an OCIRepository, reconcileStrategy Revision or valuesFiles, it adds "+" and more to the chart's version`
	}
	if rel.Environment.Traits.AppliesClientSide && strings.Contains(installerError, "metadata.annotations: Too long") {
		draft.Advise("Have it applied on the server's side.")
		draft.Propose(remedy.SetAnnotation(m, kube.SyncOptionsAnnotation, "ServerSideApply=true"))
		return "it applies on the client's side, which copies the whole object into an annotation"
	}
	return ""
}

// differenceInWaiting recognises a failed wait that Helm would not have made.
func differenceInWaiting(rel *index.Release, draft *finding.Draft) string {
	if draft.HasRole(catalog.FailedUninstall) && draft.Hook == nil && len(rel.Survivors()[index.StuckOnFinalizer]) > 0 {
		return "it waits until each object is gone, where helm uninstall exits 0 without --wait"
	}
	if !draft.HasRole(catalog.FailedInstall) || !draft.NotReady {
		return ""
	}
	if draft.Object.Kind == kube.Job.Kind {
		return "it waits for ordinary Jobs, where Helm does so only with --wait-for-jobs"
	}
	helm3Waits := kube.IsWorkload(draft.Object) || kube.KindOf(draft.Object) == kube.PVC
	if !helm3Waits && !rel.Environment.Traits.WaitsForHealth {
		return "it waits for objects of every kind, as Helm 4 does and Helm 3 does not"
	}
	return ""
}

// differenceInHookEvents recognises a hook that Helm would not have run, or not at that time.
func differenceInHookEvents(rel *index.Release, draft *finding.Draft) string {
	m := rel.Manifests.Get(draft.Object)
	if m == nil || m.Hook == nil {
		return ""
	}
	traits := rel.Environment.Traits
	helmAnnotation := kube.Metadata(m.Body).Annotations[kube.HookAnnotation]
	if traits.HasOwnHookAnnotation && helmAnnotation == "" {
		return "it is a hook by " + kube.ArgoHookAnnotation + ", which Helm does not read"
	}
	if !traits.RunsHooksOnEverySync {
		return ""
	}
	underHelm := &record.Hook{Events: kube.SplitAnnotation(helmAnnotation)}
	ranInInstall := draft.Hook != nil && draft.Hook.Phase.Name == record.PhaseInstall
	if ranInInstall && !underHelm.On("pre-install", "post-install") {
		return "it runs upgrade hooks on every sync, the first too"
	}
	ranInUpgrade := m.Hook.On("pre-upgrade", "post-upgrade") && rel.Phase(record.PhaseUpgrade) != nil
	if ranInUpgrade && !underHelm.On("pre-upgrade", "post-upgrade") {
		return "it runs install hooks on every sync, and recreates each"
	}
	return ""
}

// differenceInLookup recognises a value that the chart would have reused if lookup had worked.
func differenceInLookup(rel *index.Release, draft *finding.Draft) string {
	if !rel.Environment.Traits.RendersOffline || !draft.ValueRegenerated || !remedy.UsesLookup(rel) {
		return ""
	}
	draft.Advise("Take the password from a value or from a Secret that the user names, such as `existingSecret`.")
	draft.Propose(remedy.ShowObject(rel.Manifests.Get(draft.Object)))
	return "it renders with no cluster, so lookup finds nothing"
}

// differenceInHookOrder recognises a delete hook that started before the hooks which it should have followed had ended.
func differenceInHookOrder(rel *index.Release, draft *finding.Draft) string {
	if draft.Hook == nil || analysis.HookNotWaitedFor(rel, draft.Hook) == nil {
		return ""
	}
	return "it starts all delete hooks of an event at once, whatever their weights"
}
