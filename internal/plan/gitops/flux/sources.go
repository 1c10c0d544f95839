package flux

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/sops"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// bootstrapSource is the name that "flux bootstrap" gives the source of the repository itself.
const bootstrapSource = "flux-system"

// ArtifactGenerator is the kind that makes ExternalArtifacts out of parts of other sources.
const ArtifactGenerator = "ArtifactGenerator"

// reader follows the references of one HelmRelease or Kustomization.
type reader struct {
	finder gitops.Finder
	// subject is the object whose references are followed.
	subject gitops.ID
	gitops.Notes
}

func newReader(u *unstructured.Unstructured, finder gitops.Finder) *reader {
	return &reader{finder: finder, subject: gitops.IDOf(u)}
}

// title returns an object's "Kind/name".
func title(id gitops.ID) string { return id.Kind + "/" + id.Name }

// notFollowed notes a guess or an ignored setting. The sentence continues the subject's name.
func (r *reader) notFollowed(format string, args ...any) {
	r.Gap(record.GapNotFollowed, "%s %s", title(r.subject), fmt.Sprintf(format, args...))
}

// lacks is like notFollowed, for something that the install may need.
func (r *reader) lacks(format string, args ...any) {
	r.Lack(record.GapNotFollowed, "%s %s", title(r.subject), fmt.Sprintf(format, args...))
}

// find returns an object that the subject refers to, or nil. It notes a guess as such.
func (r *reader) find(id gitops.ID) (*unstructured.Unstructured, error) {
	object, file, err := r.finder.FindObject(id.Kind, id.Namespace, id.Name)
	if file == "" {
		return object, err
	}
	r.Inputs = append(r.Inputs, file)
	r.notFollowed("was given the %s of %s, which is a guess: nothing that leads to it applies that file",
		title(id), userfile.Display(file))
	object = object.DeepCopy()
	if sops.Replace(object) {
		r.Gaps = append(r.Gaps, MadeUpGap(object))
	}
	return object, nil
}

// MadeUpGap returns the gap for an object whose encrypted values were replaced.
func MadeUpGap(u *unstructured.Unstructured) record.Gap {
	const format = "%s is encrypted with SOPS, so a stand-in with made-up values took its place."
	return record.Gap{Kind: record.GapClusterPart, Object: kube.RefOf(u), Message: fmt.Sprintf(format, kube.RefOf(u))}
}

// location is a path within the checkout of a source.
type location struct{ root, path string }

// locate returns where a path of a source is on disk. If that is in another repository, its error is a gitops.LeftOutError.
func (r *reader) locate(source gitops.ID, within string) (location, error) {
	if r.finder.SourceDir(source.Name) != "" {
		return r.locateIn(source.Name, source, within)
	}
	if source.Kind == "ExternalArtifact" {
		return r.locateInArtifact(source, within)
	}
	if source.Name == bootstrapSource {
		return r.locateIn(source.Name, source, within)
	}
	object, err := r.find(source)
	if err != nil {
		return location{}, err
	}
	if object == nil {
		r.notFollowed("has the source %s, which no file defines; this repository was taken for it", title(source))
		return r.locateIn(source.Name, source, within)
	}
	r.noteRevision(object)
	address := cmp.Or(kube.Field(object, "spec", "url"), kube.Field(object, "spec", "bucketName"))
	isThis := func(remote string) bool { return repository.IsSameAddress(remote, address) }
	if r.finder.SourceDir(address) != "" || slices.ContainsFunc(r.finder.Remotes(), isThis) {
		return r.locateIn(address, source, within)
	}
	found, err := r.locateIn(address, source, within)
	address = userfile.WithoutPasswords(address)
	// Every repository has a root, so finding that says nothing.
	if err != nil || found.path == found.root {
		const format = "its source %s is %s, which is not this repository; %s"
		return location{}, gitops.LeftOut(fmt.Errorf(format, title(source), address, gitops.AdviceToAddSource))
	}
	r.notFollowed("has the source %s, which is no remote of this repository; %s was taken from here all the same", address, within)
	return found, nil
}

// locateIn looks for a path in the folder that the scenario gives under a name, or else in this repository.
func (r *reader) locateIn(name string, source gitops.ID, within string) (location, error) {
	root := r.finder.FindRoot(name, within)
	if root == "" {
		noun := "path"
		if r.subject.Kind == kube.HelmRelease.Kind {
			noun = "chart"
		}
		const format = "the %s %s of %s is not in this repository; %s"
		return location{}, fmt.Errorf(format, noun, within, title(source), gitops.AdviceToAddSource)
	}
	return location{root, filepath.Join(root, within)}, nil
}

// noteRevision notes the settings for which a source's files may differ from those on disk.
func (r *reader) noteRevision(source *unstructured.Unstructured) {
	for _, key := range []string{"commit", "digest", "semver", "tag"} {
		if revision := kube.Field(source, "spec", "ref", key); revision != "" {
			r.notFollowed("takes its files from the revision %s of %s; those on disk were used", revision, kube.RefOf(source))
			break
		}
	}
	if _, found, _ := unstructured.NestedFieldNoCopy(source.Object, "spec", "include"); found {
		r.lacks("has the source %s, whose spec.include was not followed", kube.RefOf(source))
	}
}

// artifactGenerator holds the fields of an ArtifactGenerator that say where the files of an artifact come from.
type artifactGenerator struct {
	Spec struct {
		Sources   []struct{ Alias, Kind, Namespace, Name string }
		Artifacts []struct {
			Name string
			Copy []artifactCopy
		}
	}
}

type artifactCopy struct {
	From, To string
	Exclude  []string
}

// ArtifactsOf returns the names of the ExternalArtifacts that an ArtifactGenerator makes.
func ArtifactsOf(u *unstructured.Unstructured) []string {
	generator, _, _ := gitops.Decode[artifactGenerator](u) // what does not decode makes no artifact
	var names []string
	for _, artifact := range generator.Spec.Artifacts {
		names = append(names, artifact.Name)
	}
	return names
}

// locateInArtifact traces a path of an ExternalArtifact back to the source that an ArtifactGenerator copies it from.
// The finder must know the generator by the names of its artifacts.
func (r *reader) locateInArtifact(artifact gitops.ID, within string) (location, error) {
	unknown := gitops.LeftOut(fmt.Errorf("no ArtifactGenerator is known to copy a folder to %s of %s; %s",
		path.Clean("./"+within), title(artifact), gitops.AdviceToAddSource))
	object := r.finder.KnownObject(ArtifactGenerator, artifact.Namespace, artifact.Name)
	if object == nil {
		return location{}, unknown
	}
	generator, _, err := gitops.Decode[artifactGenerator](object)
	if err != nil {
		return location{}, fmt.Errorf("%s: %s", kube.RefOf(object), err.Error())
	}
	var copies []artifactCopy
	for _, made := range generator.Spec.Artifacts {
		if made.Name == artifact.Name {
			copies = made.Copy
		}
	}
	alias, original := r.traceCopies(copies, path.Join("@artifact", within))
	for _, source := range generator.Spec.Sources {
		if "@"+source.Alias == alias && source.Kind != artifact.Kind {
			id := gitops.ID{Kind: source.Kind, Namespace: cmp.Or(source.Namespace, object.GetNamespace()), Name: source.Name}
			return r.locate(id, original)
		}
	}
	return location{}, unknown
}

// traceCopies returns the "@alias" of the source, and the path in it, that the copies put at a path of an artifact.
func (r *reader) traceCopies(copies []artifactCopy, wanted string) (alias, original string) {
	for _, c := range copies {
		from, isContent := strings.CutSuffix(c.From, "/**")
		to := path.Clean(c.To)
		if !isContent { // the folder itself is copied, as cp does
			to = path.Join(to, path.Base(from))
		}
		switch holdsWanted := gitops.IsWithin(wanted, to) && !strings.Contains(from, "*"); {
		case holdsWanted && alias == "":
			alias, original, _ = strings.Cut(path.Join(from, strings.TrimPrefix(wanted, to)), "/")
			if len(c.Exclude) > 0 {
				r.notFollowed("was built with the files that its artifact excludes from %s", c.From)
			}
		case holdsWanted || gitops.IsWithin(to, wanted):
			r.lacks("was built without what its artifact copies from %s", c.From)
		}
	}
	return alias, original
}
