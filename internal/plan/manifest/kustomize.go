package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/sys/child"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// builderName is the program name under which this program runs itself again to build a kustomization.
//
// The build needs a process of its own, because kustomize's library uses two globals that no option replaces. It writes
// warnings about deprecated fields to os.Stderr, and it downloads remote resources through http.DefaultTransport. Swapping
// either within this process would race with every other goroutine that uses it.
const builderName = "lifecycle-kustomize"

// builtObject is one object of a kustomization's output.
type builtObject struct {
	// Source is the path of the file that it came from, and Text is its YAML.
	Source, Text string
}

// buildReply is what the child process writes to its standard output.
type buildReply struct {
	Objects []builtObject
	Error   string
}

// init turns the process into the kustomize builder if it was started under builderName. Doing this in init and not in main
// makes it work in any program that imports this package, including a user's Go test.
func init() {
	if len(os.Args) == 2 && os.Args[0] == builderName {
		runBuilder(os.Args[1])
		os.Exit(0)
	}
}

// runBuilder is the child process. It reads an overlay from standard input and writes a buildReply.
func runBuilder(file string) {
	http.DefaultTransport = download.NewTransport(nil, maxFileSize)
	var reply buildReply
	var overlay userfile.Overlay
	err := json.NewDecoder(os.Stdin).Decode(&overlay)
	if err == nil {
		reply.Objects, err = build(file, overlay)
	}
	if err != nil {
		reply.Error = err.Error()
	}
	_ = json.NewEncoder(os.Stdout).Encode(reply) // the parent reports a reply that is incomplete
}

// kustomize builds a kustomization in a child process, and passes kustomize's warnings to package log.
func kustomize(file string, overlay userfile.Overlay) ([]builtObject, error) {
	request, _ := json.Marshal(overlay) // a map of strings can always be marshalled
	var stdout, stderr bytes.Buffer
	self, err := os.Executable()
	if err == nil {
		err = child.Run(&exec.Cmd{
			Path: self, Args: []string{builderName, file}, Env: download.ChildEnvironment(),
			Stdin: bytes.NewReader(request), Stdout: &stdout, Stderr: &stderr,
		})
	}
	for line := range strings.Lines(stderr.String()) {
		log.Printf("%s: %s", userfile.Display(file), strings.TrimPrefix(line, "# "))
	}
	var reply buildReply
	if err == nil {
		err = json.Unmarshal(stdout.Bytes(), &reply)
	}
	switch {
	case err != nil:
		firstLine, _, _ := strings.Cut(stderr.String(), "\n")
		return nil, fmt.Errorf("running kustomize: %w: %s", err, firstLine)
	case download.WasRefused(reply.Error):
		return nil, fmt.Errorf("it has a remote base: %w", download.ErrOffline)
	case logline.Outage(reply.Error):
		return nil, download.UnavailableError{Cause: errors.New(userfile.WithoutPasswords(reply.Error))}
	case reply.Error != "":
		return nil, errors.New(userfile.WithoutPasswords(reply.Error))
	}
	return reply.Objects, nil
}

// build runs kustomize in this process.
func build(file string, overlay userfile.Overlay) (objects []builtObject, err error) {
	dir := filepath.Dir(file)
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	resources, err := krusty.MakeKustomizer(options).Run(originTrackingFS{filesys.MakeFsOnDisk(), overlay}, dir)
	if err != nil {
		return nil, err
	}
	for _, object := range resources.Resources() {
		source := file
		if origin, err := object.GetOrigin(); err == nil && isLocalFile(origin) {
			source = filepath.Join(dir, origin.Path)
		}
		if err := object.SetOrigin(nil); err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		text, err := object.AsYAML()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		objects = append(objects, builtObject{source, string(text)})
	}
	return objects, nil
}

func isLocalFile(origin *resource.Origin) bool {
	return origin != nil && origin.Repo == "" && origin.Path != "" && !strings.Contains(origin.Path, ":/")
}

// originTrackingFS is the disk as kustomize sees it, with an overlay. It adds "buildMetadata: [originAnnotations]" to each
// kustomization, since that is the only way to make kustomize note the file that each object came from.
type originTrackingFS struct {
	filesys.FileSystem
	overlay userfile.Overlay
}

func (fs originTrackingFS) ReadFile(path string) ([]byte, error) {
	if text, ok := fs.overlay.Lookup(path); ok {
		return []byte(text), nil
	}
	data, err := fs.FileSystem.ReadFile(path)
	if err != nil || !isKustomization(path) {
		return data, err
	}
	var kustomization types.Kustomization
	isValid := kustomization.Unmarshal(data) == nil // otherwise kustomize reports the error
	if !isValid || slices.Contains(kustomization.BuildMetadata, types.OriginAnnotations) {
		return data, nil
	}
	kustomization.BuildMetadata = append(kustomization.BuildMetadata, types.OriginAnnotations)
	return yaml.Marshal(kustomization)
}
