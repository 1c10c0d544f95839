package argocd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/appset"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/build"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// part is what one source of an Application gives: a chart with its values, or plain objects.
type part struct {
	gitops.Sibling
	// paths, if set, give the same plain objects to manifest.Load, so that "lifecycle fix" can edit them.
	paths []string
	// key identifies a folder and the options with which it was read.
	key string
	// onlyDeclares is set for a chart that renders nothing but declarations.
	onlyDeclares bool
	// onlyPrepares is set if it is known to have no workload and no custom resource, but such things as Namespaces and Secrets.
	onlyPrepares bool
}

func (p part) isEmpty() bool { return p.onlyDeclares || p.Objects != nil && len(p.Objects.Docs) == 0 }

// readSource reads a source with the tool that its options or its files call for.
func (a *applicationReader) readSource(source Source) (part, error) {
	dir, err := a.folderOf(source)
	if err == nil && dir != "" {
		a.addInputs(dir)
		source, err = a.withOverrides(source, dir)
	}
	if err != nil {
		return part{}, err
	}
	tools := source.chosenTools()
	if len(tools) > 1 {
		return part{}, atKey(fmt.Errorf("a source takes options for one tool, not for %s", strings.Join(tools, " and ")), tools[1])
	}
	tool := strings.Join(tools, "")
	switch {
	case tool == "plugin":
		return part{}, appset.NotFollowed(`a plugin renders it, and none is run here; give its output as the scenario's "manifests"`)
	case source.hasRemoteChart(), gitops.IsChart(dir) && (tool == "" || tool == "helm"):
		return a.readChart(source, dir)
	case tool == "helm":
		return part{}, atKey(fmt.Errorf("it has Helm options, but %s has no Chart.yaml", source.Path), "helm")
	case tool == "kustomize", tool == "" && build.KustomizationIn(dir) != "":
		return a.readKustomization(source, dir)
	}
	return a.readDirectory(source, dir)
}

// folderOf returns the folder of a source, or "" for a chart that has to be downloaded.
func (a *applicationReader) folderOf(source Source) (string, error) {
	if source.hasRemoteChart() {
		given := a.finder.SourceDir(source.RepoURL)
		if given == "" {
			return "", nil
		}
		return cmp.Or(a.finder.FindChart(source.RepoURL, source.Chart), given), nil
	}
	dir := a.finder.FindPath(source.RepoURL, source.Path)
	// Every repository has a root, so to find that here proves nothing.
	isRoot := filepath.Clean("/"+source.Path) == "/"
	if dir == "" || isRoot && isOtherRepository(a.finder, source.RepoURL) {
		repoURL := userfile.WithoutPasswords(source.RepoURL)
		err := fmt.Errorf("the path %s of %s is not in this repository; %s", source.Path, repoURL, gitops.AdviceToAddSource)
		return "", atKey(err, "path", source.Path)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", atKey(fmt.Errorf("the path %s is not a folder", source.Path), "path", source.Path)
	}
	a.noteGuesses(source)
	return dir, nil
}

// noteGuesses notes that files were read from a folder that may not be the source's repository or revision.
func (a *applicationReader) noteGuesses(source Source) {
	for _, guess := range guessesAbout(a.finder, source.RepoURL, source.TargetRevision) {
		a.noteUnchecked("%s", guess)
	}
}

func (a *applicationReader) addInputs(paths ...string) {
	a.release.Inputs = ordered.Add(a.release.Inputs, paths...)
}

// withOverrides merges the files .argocd-source.yaml and .argocd-source-APP.yaml of a folder into a source.
func (a *applicationReader) withOverrides(source Source, dir string) (Source, error) {
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + a.app.Metadata.Name + ".yaml"} {
		file := filepath.Join(dir, name)
		if !gitops.Exists(file) {
			continue
		}
		a.addInputs(file)
		text, err := userfile.Read(file)
		if err = cmp.Or(err, gitops.CheckSyntax(file)); err != nil {
			return source, err
		}
		var merged Source
		original, _ := json.Marshal(source) // it was read from JSON
		patch, err := yaml.YAMLToJSON(text)
		if string(patch) == "null" {
			continue
		}
		if err == nil {
			patch, err = jsonpatch.MergePatch(original, patch)
		}
		if err = cmp.Or(err, json.Unmarshal(patch, &merged)); err != nil {
			return source, userfile.Position{File: file}.Errorf("it does not hold the options of a source: %w", err)
		}
		source.Helm = merged.Helm
		source.Kustomize = merged.Kustomize
		source.Directory = merged.Directory
		source.Plugin = merged.Plugin
	}
	return source, nil
}

// expand replaces the variables of Argo CD's build environment in a text.
func (a *applicationReader) expand(source Source, text string) string {
	return os.Expand(text, func(name string) string {
		switch name {
		case "ARGOCD_APP_REVISION":
			return a.revisionOf(source)
		case "ARGOCD_APP_REVISION_SHORT":
			return fmt.Sprintf("%.7s", a.revisionOf(source))
		case "ARGOCD_APP_REVISION_SHORT_8":
			return fmt.Sprintf("%.8s", a.revisionOf(source))
		}
		return map[string]string{
			"ARGOCD_APP_NAME":                   a.app.Metadata.Name,
			"ARGOCD_APP_NAMESPACE":              a.app.Spec.Destination.Namespace,
			"ARGOCD_APP_PROJECT_NAME":           a.app.Spec.Project,
			"ARGOCD_APP_SOURCE_PATH":            source.Path,
			"ARGOCD_APP_SOURCE_REPO_URL":        source.RepoURL,
			"ARGOCD_APP_SOURCE_TARGET_REVISION": source.TargetRevision,
			"$":                                 "$",
		}[name]
	})
}

// revisionOf returns the version of a source's chart, or the commit of its checkout.
func (a *applicationReader) revisionOf(source Source) string {
	if source.hasRemoteChart() {
		return source.TargetRevision
	}
	if commit := repository.Describe(rootOf(a.finder, source.RepoURL)).Commit; commit != "" {
		return commit
	}
	a.noteUnchecked("got a made-up $ARGOCD_APP_REVISION, since its folder has no commit")
	return strings.Repeat("a", 40)
}

// rootOf returns the folder that stands for the root of a repository.
func rootOf(finder gitops.Finder, repoURL string) string {
	return cmp.Or(finder.FindPath(repoURL, "."), finder.StartDir)
}

// isOtherRepository reports whether an address is clearly not that of this repository, nor of a fork or a mirror of it.
func isOtherRepository(finder gitops.Finder, repoURL string) bool {
	if finder.SourceDir(repoURL) != "" {
		return false
	}
	remotes := repository.Describe(rootOf(finder, repoURL)).Remotes
	mayBeSame := func(remote string) bool {
		return filepath.IsAbs(remote) || strings.EqualFold(repositoryName(remote), repositoryName(repoURL))
	}
	return len(remotes) > 0 && !slices.ContainsFunc(remotes, mayBeSame)
}

func repositoryName(address string) string { return strings.TrimSuffix(path.Base(address), ".git") }

// guessesAbout says, in words that follow a declaration's name, what is assumed in taking a folder for a repository's revision.
func guessesAbout(finder gitops.Finder, repoURL, revision string) []string {
	var guesses []string
	checkout := repository.Describe(rootOf(finder, repoURL))
	shown := userfile.WithoutPasswords(repoURL)
	isNamed := func(remote string) bool { return repository.IsSameAddress(remote, repoURL) }
	if finder.SourceDir(repoURL) == "" && !slices.ContainsFunc(checkout.Remotes, isNamed) {
		const format = `names %s, which is not a remote of this repository, and got this repository's files; ` +
			`name the right folder under the scenario's "sources"`
		guesses = append(guesses, fmt.Sprintf(format, shown))
	}
	// A change is tested on its way to the default branch.
	current := []string{"", "HEAD", "main", "master", checkout.Branch}
	if !slices.Contains(current, strings.TrimPrefix(revision, "refs/heads/")) && !strings.HasPrefix(checkout.Commit, revision) {
		const format = "asks for the revision %.80s of %s, and got the files as they are on disk"
		guesses = append(guesses, fmt.Sprintf(format, revision, shown))
	}
	return guesses
}
