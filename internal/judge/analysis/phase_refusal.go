package analysis

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// refusalInError returns the refused write of the installer that a phase's error quotes, or nil.
func refusalInError(rel *index.Release, phase *record.Phase) *record.Request {
	for i := range rel.Requests {
		request := &rel.Requests[i]
		if !rel.IsRefusedInstall(request) || request.Message == "" || rel.PhaseAt(request.At) != phase {
			continue
		}
		if strings.Contains(phase.Error, strings.TrimSpace(request.Message)) {
			return request
		}
	}
	return nil
}

// refusedObjectDraft returns the draft for a phase that failed because the API server refused an object.
func refusedObjectDraft(rel *index.Release, phase *record.Phase, request *record.Request) *finding.Draft {
	object := rel.Kinds.Target(request)
	m := rel.Manifests.Get(object)
	if m == nil {
		object = rel.Ref()
	}
	draft := finding.New(rel, object)
	draft.Describe("refused", "The %s failed because the API server refused it: %s.", phase.Name, prose.Clause(request.Message))
	draft.RequestRefused = true
	draft.AddEvent(request.At, "%d %s", request.Code, describe.Request(request))
	draft.Suspect(object, catalog.WrongNamespace)

	changesImmutableField := prose.Mentions(request.Message, "immutable", "updates to statefulset spec")
	switch {
	case request.Code == http.StatusConflict && m != nil && m.Hook != nil:
		draft.Describe("refused", "The %s failed because this hook is still there from its last run.", phase.Name)
		AdviseOnLeftoverFromLastRun(draft, m)
	case changesImmutableField && m != nil && specHoldsChartVersion(rel, m):
		draft.AddFact("its spec holds the chart's version, %s", rel.ChartVersion)
		draft.Advise("No later version can upgrade this one. Keep the chart's version, as in the label helm.sh/chart, " +
			"out of selectors, volumeClaimTemplates and a Job's template. " +
			"Releases that have it must delete the object once, with --cascade=orphan.")
		draft.Propose(remedy.RemoveChartVersionFromSelector(m))
		draft.Withheld = "the installed releases would have to delete the object once"
	case changesImmutableField:
		draft.Advise("Keep that field the same from one revision and version to the next.")
	default:
		draft.Advise("Change the object so that it is admitted.")
	}
	return draft
}

func specHoldsChartVersion(rel *index.Release, m *record.Manifest) bool {
	spec := kube.Decode[struct{ Spec json.RawMessage }](m.Body).Spec
	return rel.ChartVersion != "" && bytes.Contains(spec, []byte(rel.ChartVersion))
}

var duplicateKeyError = regexp.MustCompile(`mapping key "(.*?)" already defined`)

// unreadableObjectDraft returns the draft for an object that Flux's post-renderer could not read.
func unreadableObjectDraft(rel *index.Release, phase *record.Phase) *finding.Draft {
	object := phase.Unreadable
	for _, m := range rel.Manifests.OfKind(kube.KindOf(object)) {
		if m.Name == object.Name {
			object = rel.Manifests.InstalledRef(m)
		}
	}
	m := rel.Manifests.Get(object)
	draft := finding.New(rel, object)
	draft.InstallerDifference = "its post-renderer reads every object, and more strictly than Helm does"
	if match := duplicateKeyError.FindStringSubmatch(phase.Error); match != nil {
		key := match[1]
		draft.Describe("unreadable", "The %s failed because it has the key %s twice in one mapping.", phase.Name, key)
		draft.Advise("Write that key once. Helm takes the last one.").Propose(remedy.RemoveDuplicateKey(m, key))
		return draft
	}
	_, cause, _ := strings.Cut(phase.Error, phase.Unreadable.String()+": ")
	draft.Describe("unreadable", "The %s failed because Flux cannot read it: %s.", phase.Name, prose.Clause(cause))
	draft.Advise("Give every object, hooks too, a `name` that no other of its kind has. " +
		"Or set `postRenderStrategy: nohooks` in the HelmRelease.")
	draft.Propose(remedy.ShowObject(m))
	return draft
}
