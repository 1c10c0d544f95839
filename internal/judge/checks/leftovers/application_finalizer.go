package leftovers

import (
	"path/filepath"

	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "application-finalizer",
	Summary: "An Argo CD Application lacks the finalizer that deletes its objects.",
	Doc: `
Argo CD deletes an Application's objects only if it has the finalizer "resources-finalizer.argocd.argoproj.io".
"argocd app delete" adds that, and the run deletes as that command does. Removing the file from Git, or "kubectl delete",
leaves every object. It is a warning.

Not a fault: an ApplicationSet with preserveResourcesOnDeletion, which is a note.

To fix it, add the finalizer, unless the objects are meant to outlive the Application.`,
	Run: func(rel *index.Release) []*finding.Draft {
		var drafts []*finding.Draft
		for _, app := range rel.WithoutFinalizer {
			drafts = append(drafts, missingFinalizerDraft(rel, app))
		}
		return drafts
	},
})

func missingFinalizerDraft(rel *index.Release, app record.Application) *finding.Draft {
	draft := finding.New(rel, app.Ref)
	draft.ProvenByManifests = true
	if file, err := filepath.Rel(rel.Dir, app.Source.File); err == nil && rel.Dir != "" {
		draft.Source = record.Source{File: filepath.ToSlash(file), Line: app.Source.Line}
	}
	draft.AddFact("%s:%d: metadata.finalizers lacks %s", app.Source.File, app.Source.Line, kube.ResourcesFinalizer)
	if app.Preserved {
		draft.Describe("by-design", "Its objects outlive it by design: its ApplicationSet has preserveResourcesOnDeletion.")
		draft.Severity = finding.Note
		draft.AdviseNothing()
		return draft
	}
	draft.Describe("missing", "It lacks the resources finalizer, so removing it from Git leaves all of its objects.")
	draft.Severity = finding.Warning
	draft.Advise("If its objects and their data should go with it, add `%s` to its metadata.finalizers.", kube.ResourcesFinalizer)
	return draft
}
