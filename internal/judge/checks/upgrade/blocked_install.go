package upgrade

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// This file finds the leftover that a second install, or one of its Jobs, failed on.

// nameOfSecond says under which name a reinstall was made.
func nameOfSecond(rel *index.Release, reinstall *record.Phase) string {
	if reinstall.Release == rel.Name {
		return "the same name"
	}
	return "another name"
}

func failedReinstall(rel *index.Release, reinstall *record.Phase) *finding.Draft {
	under := nameOfSecond(rel, reinstall)
	installerError := describe.PhaseError(reinstall)
	o := blockingLeftover(rel, reinstall)
	if o == nil {
		draft := finding.New(rel, rel.Ref())
		draft.Describe("error", "Installing it again under %s fails: %s.", under, prose.Clause(installerError))
		draft.Phase = reinstall
		draft.AddEvent(reinstall.End, "the install of %s failed", reinstall.Release)
		draft.Advise("Remove what the first release leaves behind, or let the install cope with it.")
		blameOwnWebhook(rel, reinstall, draft)
		return draft
	}
	draft := leftoverDraft(rel, o).Describe("blocked", "It outlives the release, and makes an install under %s fail.", under)
	draft.Phase = reinstall
	draft.AddEvent(reinstall.End, "the install of %s failed: %s", reinstall.Release, prose.Brief(installerError))
	adviseOnBlockingLeftover(rel, draft, o, reinstall.Release == rel.Name)
	// Helm guards what a chart has kept for a release from any other release. That is the keep policy at work.
	if o.Kept() && reinstall.Release != rel.Name && analysis.OwnershipError.MatchString(reinstall.Error) {
		draft.Severity = finding.Warning
	}
	return draft
}

// blameOwnWebhook gives a draft other advice if a webhook that was down kept the pods of the second release from being created.
// No leftover is to blame, so that webhook is the release's own, and the first install got past it only by chance.
func blameOwnWebhook(rel *index.Release, reinstall *record.Phase, draft *finding.Draft) {
	for _, workload := range rel.Objects.All {
		if workload.Party != record.PartyNeighbour || workload.Parent != "" || rel.PhaseAt(workload.Created.At) != reinstall {
			continue
		}
		for _, obstacle := range workload.Obstacles() {
			webhook := analysis.WebhookError.FindStringSubmatch(obstacle.Message)
			if webhook == nil || !strings.Contains(obstacle.Message, "failed calling") {
				continue
			}
			analysis.AddObstacle(draft, obstacle)
			draft.AddFact("no leftover is to blame: any install fails so if the webhook is registered before the pods of %s exist",
				workload.Ref)
			draft.Advise("Exempt the pods of %s from the webhook %s, with an `objectSelector`.", workload.Ref, webhook[1])
			return
		}
	}
}

// leftoverDraft returns a new draft about a leftover that hinders a second install.
func leftoverDraft(rel *index.Release, o *index.Object) *finding.Draft {
	draft := finding.New(rel, o.Ref)
	draft.Where.UID = o.UID
	draft.AddEvent(o.Created.At, "created: %s", describe.Origin(o))
	if !o.Is(kube.PVC) { // a PVC may stay on purpose, and the harm that it does must not be accepted along with it
		draft.Suspect(o.Ref, catalog.SurvivingObject)
	}
	return draft
}

func adviseOnBlockingLeftover(rel *index.Release, draft *finding.Draft, o *index.Object, sameName bool) {
	m := o.OriginManifest()
	hookIsNotReplaced := o.IsHook() && !slices.Contains(kube.DeletePolicies(o.Manifest.Hook), kube.BeforeHookCreation)
	switch {
	case len(rel.DeadBackends(o)) > 0 || len(kube.BackendServices(o.Ref, o.State)) > 0 && o.IsHook():
		draft.Advise("%s, or render it as an ordinary object of the chart.", analysis.DeleteInHookAdvice(rel, o))
		draft.Propose(remedy.ShowObject(m))
	case hookIsNotReplaced:
		analysis.AdviseOnLeftoverFromLastRun(draft, m)
	case o.Manifest != nil && !sameName && !analysis.NameIsItsPurpose(rel, o.Manifest):
		draft.Advise("Put the release's name into its name, and into the references to it, or remove it with the release.")
		analysis.ProposeRename(rel, draft, m, remedy.ReleaseNamePrefix)
	case o.Manifest != nil && !sameName:
		draft.Advise("Nothing, if it is meant to stay. Tell users to keep the release's name, or to install with --take-ownership.")
		draft.Propose(remedy.ShowObject(m))
	default:
		draft.Advise("%s, or let whatever creates it cope with an old one.", analysis.DeleteInHookAdvice(rel, o))
		draft.Propose(remedy.ShowObject(m))
	}
	if rel.HoldsData(o) && o.Manifest == nil {
		draft.WarnOfDataLoss("To keep it, let the install use the old one.")
	}
}

// blockingLeftover returns the leftover that a failed reinstall ran into, or nil. The installer's own error is the best
// evidence, and after that what the pods of the second release met.
func blockingLeftover(rel *index.Release, reinstall *record.Phase) *index.Object {
	if o := leftoverNamedIn(rel, reinstall, describe.PhaseError(reinstall)); o != nil {
		return o
	}
	for _, pod := range podsOfSecond(rel, reinstall) {
		if o := leftoverMetBy(rel, reinstall, pod); o != nil {
			return o
		}
	}
	return nil
}

// podsOfSecond returns the pods that were created in a reinstall, and that did not succeed.
func podsOfSecond(rel *index.Release, reinstall *record.Phase) []*index.Object {
	return slices.DeleteFunc(slices.Clone(rel.Objects.OfKind(kube.Pod)), func(pod *index.Object) bool {
		return pod.Party != record.PartyNeighbour || rel.PhaseAt(pod.Created.At) != reinstall || pod.Succeeded()
	})
}

// leftoverMetBy returns the leftover that a pod could not create again, or that its error names, or nil.
func leftoverMetBy(rel *index.Release, reinstall *record.Phase, pod *index.Object) *index.Object {
	for _, crash := range pod.Crashes() {
		if line := crash.FailureLine(); line > 0 {
			if o := leftoverNamedIn(rel, reinstall, crash.Log[line-1].Text); o != nil {
				return o
			}
		}
	}
	for _, request := range pod.Requests {
		for _, o := range rel.Objects.AllNamed(rel.Kinds.Target(request)) {
			if request.Code == http.StatusConflict && request.Verb == "create" && isLeftFromEarlierRelease(rel, o, reinstall) {
				return o
			}
		}
	}
	return nil
}

// leftoverNamedIn returns the leftover that an error is about, or nil.
func leftoverNamedIn(rel *index.Release, reinstall *record.Phase, errorText string) *index.Object {
	notAdopted := analysis.OwnershipError.FindStringSubmatch(errorText)
	webhook := analysis.WebhookError.FindStringSubmatch(errorText)
	isNamed := func(o *index.Object) bool {
		resource := schema.GroupResource{Group: o.Group, Resource: rel.Kinds.Resource(o.Ref)}
		version, group, _ := strings.Cut(o.Name, ".")
		switch {
		case notAdopted != nil:
			return o.Kind == notAdopted[1] && o.Name == notAdopted[2]
		case webhook != nil:
			return o.Group == kube.AdmissionGroup && bytes.Contains(o.State, []byte(strconv.Quote(webhook[1])))
		case o.Is(kube.APIService) && strings.Contains(errorText, group+"/"+version+":"):
			return true
		case o.Is(kube.CRD) && strings.Contains(errorText, "conversion webhook for "+group+"/"):
			return len(kube.BackendServices(o.Ref, o.State)) > 0
		}
		return prose.Mentions(errorText, fmt.Sprintf("%s %q already exists", resource, o.Name),
			fmt.Sprintf("%s %s because it is being terminated", strings.ToLower(o.Kind), o.Name))
	}
	for _, o := range rel.Objects.All {
		if isLeftFromEarlierRelease(rel, o, reinstall) && isNamed(o) {
			return o
		}
	}
	return nil
}

// isLeftFromEarlierRelease reports whether an object came from an earlier install of the chart and existed
// when a reinstall began.
func isLeftFromEarlierRelease(rel *index.Release, o *index.Object, reinstall *record.Phase) bool {
	existed := o.Created.At.Before(reinstall.Start) && (o.Survived() || !o.Gone.Before(reinstall.Start))
	return existed && (rel.Owns(o) || o.Party == record.PartyNeighbour)
}

// failedJobs finds the ordinary Jobs that fail in a reinstall. Helm does not wait for those, and so reports success.
func failedJobs(rel *index.Release, reinstall *record.Phase) []*finding.Draft {
	failedAtFirst := slices.ContainsFunc(rel.Objects.OfKind(kube.Job), func(job *index.Object) bool {
		return job.Manifest != nil && !job.Succeeded()
	})
	var drafts []*finding.Draft
	for _, pod := range podsOfSecond(rel, reinstall) {
		job := pod.TopOwner()
		crashes := pod.Crashes()
		if !job.Is(kube.Job) || job.BelongsToHook() || job.Succeeded() || len(crashes) == 0 {
			continue
		}
		under := nameOfSecond(rel, reinstall)
		var draft *finding.Draft
		if o := leftoverMetBy(rel, reinstall, pod); o != nil {
			draft = leftoverDraft(rel, o)
			draft.Describe("job-fails", "It outlives the release, and %s fails on it in an install under %s, "+
				"which still reports success.", job.Ref, under)
			adviseOnBlockingLeftover(rel, draft, o, true)
		} else if !failedAtFirst && rel.Manifests.Get(job.Ref) != nil {
			draft = finding.New(rel, job.Ref)
			draft.Describe("job-fails", "It succeeds in the first install and fails in the next, which still reports success.")
			draft.Advise("Let it succeed where its work is already done, or remove what it made with the release.")
		} else {
			continue
		}
		analysis.AddCrash(draft, crashes)
		drafts = append(drafts, draft)
	}
	return drafts
}
