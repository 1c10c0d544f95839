package analysis

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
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
		AdviseOnRefusal(draft, m, request.Message)
		draft.PreferAdviceOfCause()
	}
	return draft
}

func specHoldsChartVersion(rel *index.Release, m *record.Manifest) bool {
	spec := kube.Decode[struct{ Spec json.RawMessage }](m.Body).Spec
	return rel.ChartVersion != "" && bytes.Contains(spec, []byte(rel.ChartVersion))
}

// OwnershipError matches Helm's refusal to take over an object that is not the release's. Its groups are the object's kind,
// name and namespace.
var OwnershipError = regexp.MustCompile(`(\w+) "([^"]+)" in namespace "([^"]*)" exists and cannot be imported`)

// notOwnedDraft returns the draft for an existing object that Helm refused to take over, or nil if there was no such refusal.
func notOwnedDraft(rel *index.Release, phase *record.Phase) *finding.Draft {
	match := OwnershipError.FindStringSubmatch(phase.Error)
	if match == nil {
		return nil
	}
	i := slices.IndexFunc(rel.Manifests.All, func(m *record.Manifest) bool { return m.Kind == match[1] && m.Name == match[2] })
	if i < 0 {
		return nil
	}
	m := rel.Manifests.All[i]
	draft := finding.New(rel, rel.Manifests.InstalledRef(m))
	draft.Describe("not-owned", "The %s failed because it already exists, without the label and annotations that mark it as "+
		"the release's.", phase.Name)
	old := rel.Objects.Latest(draft.Object)
	switch {
	case old == nil || !rel.Owns(old):
		draft.Advise("Give it a name of its own, or let the values turn it off.")
	case old.BelongsToHook():
		draft.AddSentence("The older version made it as a hook.")
		draft.Advise("Keep it a hook, or give the ordinary object another name. %s", AdoptionMigration)
	default:
		draft.AddEvent(old.Created.At, "created: %s", describe.Origin(old))
		draft.Advise("Give it another name. %s", AdoptionMigration)
	}
	draft.Propose(remedy.ShowOwnName(m))
	return draft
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
