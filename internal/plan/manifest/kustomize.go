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
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/internal/sys/child"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// builderName is what this program is called when it runs again to build a
// kustomization. kustomize writes its warnings straight to standard error, and
// only in a process of its own can that be told from ours.
const builderName = "lifecycle-kustomize"

// built is an object of a kustomization, and the file that it came from.
type built struct{ Source, Text string }

// buildReply is what the builder writes.
type buildReply struct {
	Objects []built
	Error   string
}

func init() {
	if len(os.Args) != 2 || os.Args[0] != builderName {
		return
	}
	http.DefaultTransport = download.NewTransport(nil, maxFileSize) // for remote resources
	var reply buildReply
	var edited userfile.Overlay
	err := json.NewDecoder(os.Stdin).Decode(&edited)
	if err == nil {
		reply.Objects, err = build(os.Args[1], edited)
	}
	if err != nil {
		reply.Error = err.Error()
	}
	_ = json.NewEncoder(os.Stdout).Encode(reply) // the parent tells of a reply that is cut short
	os.Exit(0)
}

// kustomize builds a kustomization, and passes kustomize's warnings to package log.
func kustomize(file string, edited userfile.Overlay) ([]built, error) {
	request, _ := json.Marshal(edited) // strings always can be
	var stdout, stderr bytes.Buffer
	self, err := os.Executable()
	if err == nil {
		err = child.Run(&exec.Cmd{Path: self, Args: []string{builderName, file}, Stdin: bytes.NewReader(request), Stdout: &stdout, Stderr: &stderr})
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
		first, _, _ := strings.Cut(stderr.String(), "\n")
		return nil, fmt.Errorf("running kustomize: %w: %s", err, first)
	case logline.Outage(reply.Error):
		return nil, download.UnavailableError{Cause: errors.New(userfile.WithoutPasswords(reply.Error))}
	case reply.Error != "":
		return nil, errors.New(userfile.WithoutPasswords(reply.Error))
	}
	return reply.Objects, nil
}

func build(file string, edited userfile.Overlay) (objects []built, err error) {
	dir := filepath.Dir(file)
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	resources, err := krusty.MakeKustomizer(options).Run(withOrigins{filesys.MakeFsOnDisk(), edited}, dir)
	if err != nil {
		return nil, err
	}
	for _, resource := range resources.Resources() {
		source := file
		if origin, err := resource.GetOrigin(); err == nil && origin != nil && origin.Repo == "" && origin.Path != "" && !strings.Contains(origin.Path, ":/") {
			source = filepath.Join(dir, origin.Path)
		}
		if err := resource.SetOrigin(nil); err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		text, err := resource.AsYAML()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		objects = append(objects, built{source, string(text)})
	}
	return objects, nil
}

// withOrigins makes kustomize note the file that each object came from, which
// only a key in the kustomization can ask for.
type withOrigins struct {
	filesys.FileSystem
	edited userfile.Overlay
}

func (fs withOrigins) ReadFile(path string) ([]byte, error) {
	if text, ok := fs.edited.Lookup(path); ok {
		return []byte(text), nil
	}
	data, err := fs.FileSystem.ReadFile(path)
	if err != nil || !isKustomization(path) {
		return data, err
	}
	var k types.Kustomization
	if invalid := k.Unmarshal(data); invalid == nil && !slices.Contains(k.BuildMetadata, types.OriginAnnotations) {
		k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
		return yaml.Marshal(k)
	}
	return data, nil
}
