package names

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/analysis"
	"github.com/lifecycle/lifecycle/internal/judge/checks"
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var _ = checks.Define(checks.Definition{
	Name:    "name-collision",
	Summary: "Two releases of the chart render the same object.",
	Doc: `
The neighbour probe installs the chart twice more: as NAME-2 in the same namespace, and as NAME in another. An object whose
name lacks the release's name collides with the first; a cluster-scoped one whose name lacks the namespace collides with
the second.

It is an error if the second install silently takes over or deletes the first one's object, as Helm does with a hook and
other installers do with any object. If it is refused, or only hooks collide that nothing needs afterwards, the chart gets
one warning. Not a fault: the CRDs from crds/, which Helm installs only once.

To fix it, put the release's name into every name, and its namespace too into cluster-scoped ones. An object that others
find by its name, such as a StorageClass, needs a value that turns it off instead.`,
	Run: func(rel *index.Release) []*finding.Draft {
		var drafts []*finding.Draft
		var harmless []collision
		var seen []*record.Manifest
		all := collisions(rel)
		for _, c := range all {
			if c.isTaken() {
				drafts = append(drafts, c.takenDraft())
				seen = append(seen, c.manifest)
			}
		}
		for _, c := range all {
			if !slices.Contains(seen, c.manifest) {
				harmless = append(harmless, c)
				seen = append(seen, c.manifest)
			}
		}
		return append(drafts, harmlessCollisionsDraft(harmless))
	},
})

// collision is an object that both the release and a neighbour render.
type collision struct {
	rel       *index.Release
	neighbour *record.Release
	manifest  *record.Manifest
}

// collisions returns all collisions of a release. Those with another namespace come first, since their fix may serve both.
func collisions(rel *index.Release) []collision {
	var otherNamespace, sameNamespace []collision
	for i := range rel.Neighbours {
		neighbour := &rel.Neighbours[i]
		neighboursManifests := index.ManifestsOf(neighbour)
		for _, theirs := range neighboursManifests.All {
			m := rel.Manifests.Get(neighboursManifests.InstalledRef(theirs))
			switch {
			case m == nil || m.FromCRDs || kube.Metadata(m.Body).GenerateName != "":
			case neighbour.Namespace == rel.Namespace:
				sameNamespace = append(sameNamespace, collision{rel, neighbour, m})
			default:
				otherNamespace = append(otherNamespace, collision{rel, neighbour, m})
			}
		}
	}
	return append(otherNamespace, sameNamespace...)
}

// install returns the phase in which the neighbour was installed, or nil.
func (c collision) install() *record.Phase {
	for i, phase := range c.rel.Phases {
		if phase.Release == c.neighbour.Name && phase.Namespace == c.neighbour.Namespace {
			return &c.rel.Phases[i]
		}
	}
	return nil
}

// neighboursWrite returns the request with which the neighbour's installer deleted or changed the release's object.
func (c collision) neighboursWrite() (write record.Act, found bool) {
	for _, o := range c.rel.Objects.AllNamed(c.rel.Manifests.InstalledRef(c.manifest)) {
		for _, act := range append([]record.Act{o.Deleted}, o.Changes...) {
			if c.rel.Owns(o) && act.By.User == record.UserInstaller && act.By.Release == c.neighbour.Key() {
				return act, true
			}
		}
	}
	return record.Act{}, false
}

// isTaken reports whether the neighbour took over or deleted an object that the release still needs.
func (c collision) isTaken() bool {
	m := c.manifest
	_, written := c.neighboursWrite()
	if m.Hook != nil {
		return written && kube.OutlastsInstall(m.Hook) && !analysis.OnlyServesHooks(c.rel, m)
	}
	return written || c.install() != nil && !index.PhaseFailed(c.install())
}

// newDraft returns a draft that says where the two releases are, and whether the object's name could be another.
func (c collision) newDraft() *finding.Draft {
	draft := finding.ForManifest(c.rel, c.manifest)
	draft.AddFact("release %s in namespace %s renders it too", c.neighbour.Name, c.neighbour.Namespace)
	switch {
	case analysis.NameIsFixedByAPI(c.manifest.Ref) && kube.KindOf(c.manifest.Ref) != kube.CRD:
		draft.Describe("fixed-name", "Its name is fixed by the API, so a cluster can have only one release that renders it.")
	case c.neighbour.Namespace == c.rel.Namespace:
		draft.Describe("same-namespace", "A second release in the same namespace renders an object of the same name.")
	default:
		draft.Describe("other-namespace", "A second release in another namespace renders an object of the same name.")
	}
	return draft
}

// prefix returns what makes the object's name differ from that of the neighbour's.
func (c collision) prefix() string {
	if c.neighbour.Namespace == c.rel.Namespace {
		return remedy.ReleaseNamePrefix
	}
	return remedy.ClusterUniquePrefix(c.rel, c.manifest)
}

func (c collision) cannotBeRenamed() bool { return analysis.NameIsItsPurpose(c.rel, c.manifest) }

// takenDraft returns the error for an object that the neighbour took.
func (c collision) takenDraft() *finding.Draft {
	draft := c.newDraft()
	if c.manifest.Hook != nil {
		draft.AddSentence("Its install deletes the first release's object without a word, to create its own.")
	} else {
		draft.AddSentence("Its install takes the object over without a word, and either uninstall deletes it for both.")
	}
	if write, found := c.neighboursWrite(); found {
		draft.AddEvent(write.At, "the install of %s wrote to it", c.neighbour.Name)
	}
	if c.cannotBeRenamed() {
		draft.Advise("Others find it by this name, so keep that. Let the values turn it off, for every release but one.")
		draft.Propose(remedy.ShowObject(c.manifest))
		return draft
	}
	draft.Advise("Begin its name, and the references to it, with %s.", strings.TrimSuffix(c.prefix(), "-"))
	analysis.ProposeRename(c.rel, draft, c.manifest, c.prefix())
	return draft
}

// harmlessCollisionsDraft returns the one warning for all collisions that harm no release, or nil if there are none. It is
// about an object that cannot be renamed, if there is one, since that settles what the chart can do.
func harmlessCollisionsDraft(all []collision) *finding.Draft {
	if len(all) == 0 {
		return nil
	}
	slices.SortStableFunc(all, func(a, b collision) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), kube.CompareRefs(a.manifest.Ref, b.manifest.Ref))
	})
	first := all[0]
	draft := first.newDraft()
	draft.Severity = finding.Warning
	if install := first.install(); index.PhaseFailed(install) {
		draft.AddSentence("Its install is refused, and the first release is not harmed.")
		draft.AddEvent(install.End, "its install failed: %s", prose.Brief(install.Error))
	} else {
		draft.AddSentence("That does harm only if the hooks of the two run at the same time.")
	}
	var others []string
	for _, c := range all[1:] {
		others = append(others, c.manifest.String())
	}
	if len(others) > 0 {
		draft.AddFact("the same holds for %s", prose.ShortList(others))
	}

	draft.Advise("Change nothing if users are not meant to install such a second release.")
	if first.cannotBeRenamed() {
		draft.AddAdvice("Otherwise let the values turn %s off. Others find it by this name, so keep that.", first.manifest.Ref)
		draft.Propose(remedy.ShowObject(first.manifest))
		return draft
	}
	draft.AddAdvice("Otherwise begin each such name, and the references to it, with %s.", strings.TrimSuffix(first.prefix(), "-"))
	for _, c := range all {
		analysis.ProposeRename(c.rel, draft, c.manifest, c.prefix())
	}
	return draft
}

// rank orders harmless collisions by how much they say about the chart, the most telling first.
func (c collision) rank() int {
	switch {
	case c.cannotBeRenamed():
		return 0
	case c.manifest.Hook == nil:
		return 1
	}
	return 2
}
