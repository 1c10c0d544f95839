package analysis

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// unservedKindError captures the kind and the API version of an object that a client cannot map to a resource.
var unservedKindError = regexp.MustCompile(`no matches for kind "(\w+)" in version "([^"]+)"`)

// removedAPIDrafts returns a draft for each object whose API version is gone, if a phase failed on such an object. Helm's
// error has only the objects that it had got to, so the others that use one of those versions are reported too.
func removedAPIDrafts(rel *index.Release, phase *record.Phase) []*finding.Draft {
	var gone []*kube.RemovedAPI
	for _, match := range unservedKindError.FindAllStringSubmatch(phase.Error, -1) {
		gone = append(gone, kube.FindRemovedAPI(match[2], match[1]))
	}
	var drafts []*finding.Draft
	for _, m := range rel.Manifests.All {
		api := kube.FindRemovedAPI(kube.Decode[metav1.TypeMeta](m.Body).APIVersion, m.Kind)
		if api == nil || !slices.Contains(gone, api) {
			continue
		}
		draft := finding.ForManifest(rel, m)
		draft.Describe("removed-api", "The %s failed because %s", phase.Name, describeRemoval(api, m.Kind))
		adviseSuccessor(draft, api, m)
		drafts = append(drafts, draft)
	}
	return drafts
}

// describeRemoval returns a sentence that says since when a kind is not served in a version.
func describeRemoval(api *kube.RemovedAPI, kind string) string {
	return fmt.Sprintf("Kubernetes no longer serves %s as %s: that was removed in %s.", kind, api.Version, api.RemovedIn)
}

// adviseSuccessor advises on the manifest that names a removed version: the object's own, or one with a script.
func adviseSuccessor(draft *finding.Draft, api *kube.RemovedAPI, m *record.Manifest) {
	show := remedy.ShowText(m, api.Version)
	switch {
	case api.Successor == "":
		draft.Advise("Leave it out, since %s has no successor: Pod Security admission takes its place.", api.Kinds[0]).Propose(show)
	case api.Changes != "":
		draft.Advise("Write `apiVersion: %s`. In that version %s.", api.Successor, api.Changes).Propose(show)
	default:
		draft.Advise("Write `apiVersion: %s`.", api.Successor).Propose(remedy.SetAPIVersion(m, api.Version, api.Successor))
	}
}

// BlameRemovedAPI reports whether a hook's command failed on an API version that is gone. If so, it adds that cause and its
// advice to the draft, which must have its message already.
func BlameRemovedAPI(rel *index.Release, draft *finding.Draft, hook *index.HookRun) bool {
	for _, container := range hook.Containers() {
		for _, line := range container.Log {
			api, kind := removedAPIIn(line.Text, rel.Script(hook.Manifest).Text)
			if api == nil {
				continue
			}
			draft.ScriptMistake = true
			draft.AddSentence("%s", describeRemoval(api, kind))
			adviseOnScript(rel, draft, api, kind, hook.Manifest)
			return true
		}
	}
	return false
}

// removedAPIIn returns the removed version and the kind that a line of a script's log complains of, or nil.
func removedAPIIn(line, script string) (api *kube.RemovedAPI, kind string) {
	if match := unservedKindError.FindStringSubmatch(line); match != nil {
		return kube.FindRemovedAPI(match[2], match[1]), match[1]
	}
	// To validate an object of an unknown type, kubectl lists the CRDs, and so may fail before it gets to say what is wrong.
	if strings.Contains(line, "failed to list CRDs") {
		return removedAPIOfManifestIn(script)
	}
	if !prose.Mentions(line, "doesn't have a resource type", "could not find the requested resource") {
		return nil, ""
	}
	for i, api := range slices.Backward(kube.RemovedAPIs) {
		for _, kind := range api.Kinds {
			if mentionOf(&api, kind, script) != "" {
				return &kube.RemovedAPIs[i], kind
			}
		}
	}
	return nil, ""
}

var typeInManifest = regexp.MustCompile(`apiVersion: *["']?([\w./]+)["']?\s+kind: *["']?(\w+)`)

// removedAPIOfManifestIn returns the removed version and the kind of a manifest in a script, or nil.
func removedAPIOfManifestIn(script string) (api *kube.RemovedAPI, kind string) {
	for _, match := range typeInManifest.FindAllStringSubmatch(script, -1) {
		if api := kube.FindRemovedAPI(match[1], match[2]); api != nil {
			return api, match[2]
		}
	}
	return nil, ""
}

// mentionOf returns the text with which a script's command asks for a kind in a removed version, or "". That is a path, a
// resource with its version as kubectl takes it, or any name of a kind that has no successor.
func mentionOf(api *kube.RemovedAPI, kind, script string) string {
	group, version, _ := strings.Cut(api.Version, "/")
	name := "(?:" + kube.GuessResource(schema.GroupKind{Kind: kind}) + "|" + kind + ")"
	pattern := `apis/` + regexp.QuoteMeta(api.Version) + `/(?:namespaces/[^/]+/)?` + name + `|` +
		name + regexp.QuoteMeta("."+version+"."+group)
	if api.Successor == "" {
		pattern += `|\b(?:psp|` + name + `)\b`
	}
	return regexp.MustCompile(`(?i)` + pattern).FindString(script)
}

// adviseOnScript advises on a removed version in a hook's script, which may be in a ConfigMap that the hook mounts.
func adviseOnScript(rel *index.Release, draft *finding.Draft, api *kube.RemovedAPI, kind string, hook *record.Manifest) {
	command := mentionOf(api, kind, rel.Script(hook).Text)
	holder := hook
	for _, dependency := range kube.PodDependencies(rel.Manifests.InstalledRef(hook).Namespace, kube.PodSpec(hook.Ref, hook.Body)) {
		if m := rel.Manifests.Get(dependency.Ref); m != nil && bytes.Contains(m.Body, []byte(cmp.Or(command, api.Version))) {
			holder = m
		}
	}
	switch {
	case command == "":
		adviseSuccessor(draft, api, holder)
	case api.Successor == "":
		draft.Advise("Remove the command that asks for %s, since that kind has no successor.", command)
		draft.Propose(remedy.ShowText(holder, command))
	default:
		draft.Advise("Ask for it in %s.", api.Successor).Propose(remedy.ShowText(holder, command, "apis/"+api.Version))
	}
}
