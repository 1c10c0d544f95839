package analysis

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The functions in this file are about what a chart leaves to its user, and the lines of .lifecycle.yaml that provide it.

// RequiresEntry is the line of a scenario file that installs another chart first.
const RequiresEntry = "requires: [{chart: PATH/TO/THAT/CHART}]"

// objectsEntry returns the line of a scenario file that creates an object of the core API group. fields follow its metadata.
func objectsEntry(ref record.Ref, fields string) string {
	return fmt.Sprintf("objects: [{apiVersion: v1, kind: %s, metadata: {name: %s}%s}]", ref.Kind, ref.Name, fields)
}

// EntryThatCreates returns the line of a scenario file that creates an object which the release's pods need. A Secret or a
// ConfigMap gets the keys that they read.
func EntryThatCreates(rel *index.Release, missing record.Ref) string {
	var entries []string
	for _, user := range rel.UsedBy()[missing] {
		for _, dependency := range kube.PodDependencies(missing.Namespace, kube.PodSpec(user.Ref, user.Body)) {
			if dependency.Ref == missing && dependency.Key != "" {
				entries = ordered.Add(entries, dependency.Key+": test")
			}
		}
	}
	data := "{" + strings.Join(entries, ", ") + "}"
	switch kube.KindOf(missing) {
	case kube.Secret:
		return objectsEntry(missing, ", stringData: "+data)
	case kube.ConfigMap:
		return objectsEntry(missing, ", data: "+data)
	case kube.PVC:
		return objectsEntry(missing, ", spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}")
	}
	return objectsEntry(missing, "")
}

var existingClaim = regexp.MustCompile(`(?i)existing.*(claim|pvc)`)

// NoteIfUsersToCreate marks a draft about a missing object if the chart leaves that object to its user: the values name it,
// and the name is no slip for that of an object which the chart renders.
func NoteIfUsersToCreate(rel *index.Release, draft *finding.Draft, missing record.Ref) {
	if !slices.Contains(rel.NamesInValues, missing.Name) || nearestUnused(rel, missing) != "" {
		return
	}
	// Charts provide their own storage, unless a value says that it is about an existing claim.
	asksForClaim := func(user *record.Manifest) bool { return remedy.ValueNamedLike(rel, user, existingClaim) != "" }
	if kube.KindOf(missing) != kube.PVC || slices.ContainsFunc(rel.UsedBy()[missing], asksForClaim) {
		draft.UsersToCreate = &missing
	}
}

// seemsToComeFromElsewhere reports whether a missing ConfigMap or Secret is more likely another chart's than one that this
// chart forgot: it is not named after the release, and the chart makes nothing that could have been meant.
func seemsToComeFromElsewhere(rel *index.Release, missing record.Ref) bool {
	kind := kube.KindOf(missing)
	isNamedAfterRelease := strings.Contains(missing.Name, rel.Name) || rel.Chart != "" && strings.Contains(missing.Name, rel.Chart)
	if kind != kube.ConfigMap && kind != kube.Secret || isNamedAfterRelease {
		return false
	}
	makesSecrets := []schema.GroupKind{kube.Certificate, kube.ExternalSecret, kube.SealedSecret}
	return !slices.ContainsFunc(rel.Manifests.All, func(m *record.Manifest) bool {
		isUnused := kube.KindOf(m.Ref) == kind && len(rel.UsedBy()[rel.Manifests.InstalledRef(m)]) == 0
		isNamedByHook := m.Hook != nil && bytes.Contains(m.Body, []byte(missing.Name))
		return isUnused || isNamedByHook || kind == kube.Secret && slices.Contains(makesSecrets, kube.KindOf(m.Ref))
	})
}

// nearestUnused returns the name of a rendered object that no pod uses and whose name is nearly that of a missing one, or "".
func nearestUnused(rel *index.Release, missing record.Ref) string {
	var unused []string
	for _, m := range rel.Manifests.OfKind(kube.KindOf(missing)) {
		if len(rel.UsedBy()[rel.Manifests.InstalledRef(m)]) == 0 {
			unused = append(unused, m.Name)
		}
	}
	return suggest.Nearest(missing.Name, unused)
}

// adviseOnMissingObject says how a workload gets an object that nothing creates.
func adviseOnMissingObject(rel *index.Release, draft *finding.Draft, workload *record.Manifest, missing record.Ref) {
	NoteIfUsersToCreate(rel, draft, missing)
	// A CronJob that lacks something holds up no install.
	if workload != nil && kube.KindOf(workload.Ref) != kube.CronJob && seemsToComeFromElsewhere(rel, missing) {
		draft.UsersToCreate = &missing
	}
	if meant := nearestUnused(rel, missing); meant != "" && meant != missing.Name {
		draft.Advise("Write %s: that is the name of the %s which the chart renders.", remedy.TemplatedName(rel, meant), missing.Kind)
	} else {
		draft.Advise("Correct the name, or add %s to the chart. If it is the user's to create, add `%s` to .lifecycle.yaml.",
			missing, EntryThatCreates(rel, missing))
	}
	draft.Propose(remedy.ShowName(workload, missing.Name))
}

// explainIfElsewhere reports whether the chart renders a missing object in a namespace that its default values name. If so,
// it says that in the draft.
func explainIfElsewhere(rel *index.Release, draft *finding.Draft, missing record.Ref) bool {
	for _, m := range rel.Manifests.OfKind(kube.KindOf(missing)) {
		if m.Name == missing.Name && m.Namespace != missing.Namespace && slices.Contains(rel.NamespacesByDefault, m.Namespace) {
			draft.MeantForNamespace = m.Namespace
			draft.AddSentence("It needs %s, which the chart's values put in namespace %s.", missing, m.Namespace)
			draft.Advise("Put both in one namespace. If the chart is meant for %[1]s, add `namespace: %[1]s` to .lifecycle.yaml.",
				m.Namespace)
			draft.Propose(remedy.ShowObject(m))
			return true
		}
	}
	return false
}

// configuringKinds matches the custom kinds that only configure a running program, whose controllers create no Secret,
// ConfigMap or PVC for them.
var configuringKinds = regexp.MustCompile(`(Route|Monitor|Probe|Rules?|Policy|Autoscaler|ScaledObject|Dashboard|Middleware|` +
	`VirtualService|ServiceEntry|Sidecar|Filter|Authentication|Grant|BackendConfig|FrontendConfig|Binding|Store|Issuer)$`)

// CouldHaveMade reports whether the operator of a custom resource might create an object for it. An operator names what it
// creates after the custom resource, or as that says.
func CouldHaveMade(customResource *index.Object, wanted record.Ref) bool {
	if wanted.Group == customResource.Group {
		return true // such as the custom resource's own status
	}
	if name, known := kube.SecretMadeBy(kube.Decode[unstructured.Unstructured](customResource.State)); known {
		return wanted == kube.RefTo(kube.Secret, customResource.Namespace, name)
	}
	makesOnlySecrets := prose.Mentions(customResource.Kind, "Secret", "Certificate")
	if configuringKinds.MatchString(customResource.Kind) || makesOnlySecrets && kube.KindOf(wanted) != kube.Secret {
		return false
	}
	spec := kube.Decode[struct{ Spec json.RawMessage }](customResource.State).Spec
	return strings.Contains(wanted.Name, customResource.Name) || bytes.Contains(spec, []byte(strconv.Quote(wanted.Name)))
}
