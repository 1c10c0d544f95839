package build

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	securefs "github.com/fluxcd/pkg/kustomize/filesys"
	"github.com/fluxcd/pkg/sourceignore"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// run builds in this process, which is the child.
func (r request) run() reply {
	disk := &watchedDisk{FileSystem: filesys.MakeFsOnDisk(), request: r}
	objects, err := disk.build()
	disk.reply.Objects = objects
	if err != nil {
		disk.reply.Error = err.Error()
	}
	return disk.reply
}

// watchedDisk is the disk as kustomize sees it. It has the kustomization that Flux would write into the folder, and it
// notes each kustomization that is read.
type watchedDisk struct {
	filesys.FileSystem
	request
	// topFile and topText are the kustomization that Flux would write.
	topFile string
	topText []byte
	reply   reply
}

func (d *watchedDisk) build() (objects []Object, err error) {
	if d.Root != "" {
		if d.FileSystem, err = securefs.MakeFsOnDiskSecure(d.Root); err != nil {
			return nil, err
		}
	}
	if err := d.generate(); err != nil {
		return nil, err
	}
	// These are the options of Flux's function Build. That one also parses the schema of Kubernetes anew for each build,
	// which takes ten times as long as the build of an app.
	options := &krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	resources, err := krusty.MakeKustomizer(options).Run(d, d.Dir)
	if err != nil {
		return nil, err
	}
	for _, r := range resources.Resources() {
		source := d.sourceOf(r)
		if err := r.SetOrigin(nil); err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		text, err := r.AsYAML()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		objects = append(objects, Object{source, string(text)})
	}
	return objects, nil
}

// generate has Flux's generator make the kustomization of the folder.
func (d *watchedDisk) generate() (err error) {
	object := unstructured.Unstructured{Object: map[string]any{"spec": d.Spec}}
	generator := fluxkustomize.NewGenerator(d.Root, object)
	top := Kustomization{File: KustomizationIn(d.Dir)}
	if top.File == "" {
		var ignored string
		ignored, top.Resources = d.scanFolder()
		top.File = filepath.Join(d.Dir, gitops.KustomizationNames[0])
		generator = fluxkustomize.NewGeneratorWithIgnore(d.Root, ignored, object)
	}
	if d.topText, d.topFile, _, err = generator.GenerateManifest(d.Dir); err == nil {
		err = d.checkKeys()
	}
	if err != nil {
		d.reply.Layout = Layout{top}
	}
	return err
}

// checkKeys refuses an unknown key in the folder's own kustomization, as kustomize does. Flux's generator drops such a key,
// so under a Flux Kustomization it is a mistake only if that leaves nothing to build.
func (d *watchedDisk) checkKeys() error {
	var generated types.Kustomization
	if err := generated.Unmarshal(d.topText); err != nil {
		return err
	}
	if !gitops.Exists(d.topFile) || d.Spec != nil && len(generated.Resources) > 0 {
		return nil
	}
	text, err := userfile.Read(d.topFile)
	if err != nil {
		return err
	}
	return new(types.Kustomization).Unmarshal(text)
}

// scanFolder sorts the YAML files of a folder without a kustomization into those that Flux would not get from its source,
// as the lines of a .sourceignore, and the rest.
func (d *watchedDisk) scanFolder() (ignored string, rest []string) {
	split := func(path string) []string { return strings.Split(path, string(filepath.Separator)) }
	patterns, _ := sourceignore.ReadIgnoreFile(filepath.Join(d.Root, sourceignore.IgnoreFile), split(d.Root))
	matcher := sourceignore.NewDefaultMatcher(patterns, split(d.Root))
	lines := []string{".lifecycle.y*ml"}
	// The generator reports what cannot be read.
	_ = filepath.WalkDir(d.Dir, func(path string, entry fs.DirEntry, err error) error {
		relative, _ := filepath.Rel(d.Dir, path)
		switch ext := filepath.Ext(path); {
		case err != nil || path == d.Dir || strings.HasPrefix(entry.Name(), ".lifecycle."):
		case entry.IsDir() && (entry.Name() == ".git" || KustomizationIn(path) != ""):
			return fs.SkipDir
		case ext != ".yaml" && ext != ".yml":
		case slices.Contains(d.Skipped, path) || matcher.Match(split(path), false):
			lines = append(lines, "/"+filepath.ToSlash(relative))
		default:
			rest = append(rest, path)
		}
		return nil
	})
	return strings.Join(lines, "\n"), rest
}

// sourceOf returns the file that an object came from. For a generated or downloaded object that is a kustomization.
func (d *watchedDisk) sourceOf(r *resource.Resource) string {
	origin, err := r.GetOrigin()
	if err != nil || origin == nil || origin.Repo != "" || strings.Contains(origin.Path, ":/") {
		return d.topFile
	}
	file, err := filepath.EvalSymlinks(filepath.Join(d.Dir, origin.Path, origin.ConfiguredIn))
	if err != nil || file == d.Dir {
		return d.topFile
	}
	return file
}

// CleanedAbs implements filesys.FileSystem.
func (d *watchedDisk) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if path == d.topFile {
		return filesys.ConfirmedDir(d.Dir), filepath.Base(path), nil
	}
	return d.FileSystem.CleanedAbs(path)
}

// ReadFile implements filesys.FileSystem.
func (d *watchedDisk) ReadFile(path string) ([]byte, error) {
	if path == d.topFile {
		return d.adjust(path, d.topText)
	}
	data, err := d.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if gitops.IsManifestName(path) { // any other file may be binary
		data, err = userfile.ReadUpTo(path, maxFileSize)
	}
	if err != nil || !isKustomization(path) {
		return data, err
	}
	return d.adjust(path, data)
}

// adjust notes a kustomization, and returns it without the entries that are left out. It also adds originAnnotations, which
// is the only way to make kustomize say which file each object came from.
func (d *watchedDisk) adjust(file string, text []byte) ([]byte, error) {
	var k types.Kustomization
	if k.Unmarshal(text) != nil { // kustomize reports the error
		d.reply.Layout = append(d.reply.Layout, ReadKustomization(file))
		return text, nil
	}
	isLeftOut := func(entry string) bool { return d.leavesOut(filepath.Dir(file), entry) }
	k.FixKustomization()
	k.Resources = slices.DeleteFunc(k.Resources, isLeftOut)
	k.Components = slices.DeleteFunc(k.Components, isLeftOut)
	k.BuildMetadata = []string{types.OriginAnnotations}
	d.reply.Layout = append(d.reply.Layout, describe(file, &k))
	return yaml.Marshal(k)
}

// leavesOut reports whether an entry of a kustomization is skipped, or names a git repository.
func (d *watchedDisk) leavesOut(dir, entry string) bool {
	if fluxkustomize.IsLocalRelativePath(entry) {
		return slices.Contains(d.Skipped, filepath.Join(dir, entry))
	}
	address, _, _ := strings.Cut(entry, "?")
	isDownload := strings.HasPrefix(entry, "http") && gitops.IsManifestName(address)
	if isDownload || filepath.IsAbs(entry) {
		return false
	}
	d.reply.Repositories = append(d.reply.Repositories, userfile.WithoutPasswords(entry))
	return true
}
