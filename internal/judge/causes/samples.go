package causes

import (
	"net/http"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/diagnose"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// explainSamples says of each finding which samples it came with, and lowers those to warnings that a sample does not prove to be
// the chart's fault.
func explainSamples(rel *index.Release, drafts []*finding.Draft) {
	if len(rel.Samples()) == 0 {
		return
	}
	for _, draft := range drafts {
		samples := samplesBehind(rel, draft)
		doubt := ""
		switch {
		case draft.HasRole(catalog.DeniedRequest):
		case len(samples) > 0:
			doubt = doubtAboutSurvivor(rel, draft, samples)
		case index.PhaseFailed(rel.Phase(record.PhaseUninstall)) && !draft.HasRole(catalog.HarmToOthers):
			doubt = doubtAboutUninstall(rel)
		}
		if len(samples) == 0 {
			samples = rel.Samples()
		}
		draft.AddFact("the test gave the operator %s", describeSamples(samples))
		if doubt != "" && draft.Severity == finding.Error {
			draft.Severity = finding.Warning
			draft.AddFact("only a warning, since %s", doubt)
		}
	}
}

// samplesBehind returns the samples for whose sake the object of a finding stayed, or stayed changed.
func samplesBehind(rel *index.Release, draft *finding.Draft) []*index.Object {
	switch {
	case draft.Survivor == nil:
		return nil
	case draft.Held != nil:
		return rel.SamplesBehind(draft.Held)
	case draft.Cleanup == finding.RevertChange:
		return rel.SamplesAt(draft.Survivor.Unrestored[0].Act)
	}
	return rel.SamplesBehind(draft.Survivor)
}

// describeSamples names some samples, each with where it came from.
func describeSamples(samples []*index.Object) string {
	var phrases []string
	for _, o := range samples {
		if o.Sample.From == record.FromSchema {
			phrases = append(phrases, o.String()+", made up from its schema")
		} else {
			phrases = append(phrases, o.String()+" from "+o.Sample.From)
		}
	}
	slices.Sort(phrases)
	return prose.ShortList(slices.Compact(phrases))
}

// doubtAboutSurvivor says why what stayed of some samples need not be a fault, or returns "".
func doubtAboutSurvivor(rel *index.Release, draft *finding.Draft, samples []*index.Object) string {
	hook := analysis.HookForKindOf(rel, samples[0])
	crd := rel.Objects.Latest(rel.Kinds.CRDOf(samples[0].Ref))
	crdIsStuck := draft.Held != nil && crd != nil && crd.Survived() && crd.Terminating()
	metUninstall := !slices.ContainsFunc(samples, func(o *index.Object) bool { return o.Fate == record.FateDeletedFirst })
	switch {
	case crdIsStuck && hook == nil:
		return "" // any object with that finalizer would do the same
	case draft.Held == nil && draft.Cleanup != finding.RevertChange && rel.HoldsData(draft.Survivor):
		return "an operator may keep data on purpose"
	case metUninstall && hook == nil && !crdIsStuck:
		return "users can delete their custom resources before the uninstall"
	}
	return whyNeverReady(rel, samples)
}

// doubtAboutUninstall says why the failure of an uninstall that met samples need not be a fault, or returns "".
func doubtAboutUninstall(rel *index.Release) string {
	var tried []*index.Object
	for _, sample := range rel.Samples() {
		if slices.ContainsFunc(rel.Hooks, func(hook *index.HookRun) bool { return analysis.TriedToRemove(rel, hook, sample) }) {
			tried = append(tried, sample)
		}
	}
	if len(tried) == 0 {
		return "users can delete their custom resources before the uninstall, and the chart may mean them to"
	}
	return whyNeverReady(rel, slices.DeleteFunc(tried, func(o *index.Object) bool { return !o.Survived() }))
}

// whyNeverReady says what shows that the operator could not make one of some samples work, or returns "". It may then be
// unable to finish a teardown that it would finish for a real object.
func whyNeverReady(rel *index.Release, samples []*index.Object) string {
	for _, sample := range samples {
		if sample.Sample.NotReady {
			return sample.String() + " is a guess, and never turned ready"
		}
		for _, pod := range rel.ControllersOf(sample) {
			if line := failureWith(rel, pod, sample); line != "" {
				return sample.String() + " is a guess, and the operator could not make it work: " + line
			}
		}
	}
	return ""
}

// failureWith returns an error that a controller had with a sample before its deletion, or with reaching something for it at any
// time. It returns "" if there is none.
func failureWith(rel *index.Release, controller, sample *index.Object) string {
	if controller == rel.KilledPod() {
		return ""
	}
	deleted := sample.End()
	if deleted.IsZero() {
		deleted = rel.End
	}
	line, _ := controller.Complaint(sample, sample.Created.At, deleted)
	// A denial is no fault of the sample's, and after a conflict an operator tries again at once.
	isUnrelated := prose.Mentions(line.Text, "is forbidden", "the object has been modified", "already exists")
	if logline.IsError(line.Text) && prose.Mentions(line.Text, sample.Name) && !isUnrelated {
		return describe.LogLine(line.Text)
	}
	if line, _ = controller.Complaint(sample, sample.Created.At, rel.End); logline.IsNetworkFailure(line.Text) {
		return describe.LogLine(line.Text)
	}
	if event := controller.LastEvent(diagnose.ReasonNoNetwork); event != nil && event.Last.After(sample.Created.At) {
		return "it tried to reach the network"
	}
	return ""
}

// explainRestart says where the operator was killed, and what a teardown must do to survive that.
func explainRestart(rel *index.Release, drafts []*finding.Draft) {
	killed := rel.KilledPod()
	if killed == nil || rel.Probe != record.ProbeOperatorRestart {
		return
	}
	for _, draft := range drafts {
		draft.AddEvent(killed.Deleted.At, "the test killed %s %s", killed.AuthoredRef(), describeCut(killed))
		if draft.Survivor == nil {
			continue
		}
		draft.AddSentence("That happens when %s is restarted in the middle of a teardown.", killed.AuthoredRef())
		if draft.Held != nil {
			draft.Advise("Let %s run its teardown again from the start: what is already gone or done must count as success.",
				killed.AuthoredRef())
		} else {
			draft.Advise("Have %s keep a finalizer on the custom resource until all else is done, and remove it last.",
				killed.AuthoredRef())
		}
	}
}

// describeCut says between which writes a pod was stopped, as in `after "delete secrets/a" and before "patch widgets/a"`.
// The probe stops it by having the API server refuse its further writes as invalid.
func describeCut(pod *index.Object) string {
	var last *record.Request
	for _, r := range pod.Requests {
		switch {
		case !kube.IsWriteVerb(r.Verb) || r.Resource == "events" || r.Resource == "leases":
		case r.Code < http.StatusBadRequest:
			last = r
		case r.Code == http.StatusUnprocessableEntity && last == nil:
			return `before "` + describe.Request(r) + `"`
		case r.Code == http.StatusUnprocessableEntity:
			return `after "` + describe.Request(last) + `" and before "` + describe.Request(r) + `"`
		}
	}
	return "in its teardown"
}
