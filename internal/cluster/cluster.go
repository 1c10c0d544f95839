// Package cluster is the one interface behind which kind, the embedded cluster
// and a user's existing cluster stand.
package cluster

import (
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// The types of cluster, as --cluster names them.
const (
	Auto     = "auto"
	Kind     = "kind"
	Embedded = "embedded"
	Existing = "existing"
)

// ToolboxImage is the image with a shell and kubectl that kind and embedded always have.
const ToolboxImage = "localhost/lifecycle-toolbox:1"

// The embedded node starts a container's containerID with one of these when it
// did not run the container's own image.
const (
	SimulatedIDPrefix = "simulated://"
	ToolboxIDPrefix   = "toolbox://"
)

// MinFreeBytes is the room below which a node's disk counts as full.
const MinFreeBytes = 64 << 20

// ErrNoAudit is what Cluster.Audit returns where there is no audit log to read.
var ErrNoAudit = errors.New("this cluster's audit log cannot be read")

// Cluster is a running cluster that is ready for pods and Services.
// Its methods are safe for concurrent use.
type Cluster interface {
	Info() Info
	// Config returns a fresh copy of an administrator's credentials.
	Config() *rest.Config
	// Audit follows the audit log from its first line until ctx ends, as JSON
	// lines written under hack/audit-policy.yaml. It follows rotations. Where a
	// line may have been lost, Read fails.
	Audit(ctx context.Context) (io.ReadCloser, error)
	// LoadImage makes an image of the local container engine, or those in an
	// image archive, available to pods. It returns their names.
	LoadImage(ctx context.Context, image string) ([]string, error)
	// RunWorkloads has the long-running pods that start in a namespace ("" for
	// any) really run, until undo is called: all, or those with one of some images.
	// Only embedded would not otherwise.
	RunWorkloads(namespace string, images ...string) (undo func())
	// DiskFull reports whether a node is known to have no room left on its disk.
	DiskFull(ctx context.Context) bool
	// RefreshGarbageCollector has the garbage collector learn of new CRDs now. Only embedded can; others return errors.ErrUnsupported.
	RefreshGarbageCollector(ctx context.Context) error
	// Close removes all that was started or written for the cluster.
	Close() error
}

// Info describes a running cluster.
type Info struct {
	// Type is Kind, Embedded or Existing.
	Type string
	// Version has no leading "v".
	Version string
	// FellBack is set when Auto took Embedded.
	FellBack bool
	// Simulates is set where long-running pods only pretend to run. Such a cluster is cheap enough to have several.
	Simulates bool
	// Capabilities are all that the harness and the checks may go by.
	Capabilities record.Capabilities
}

// Options say which cluster to start.
type Options struct {
	Type string
	// Version has no leading "v"; empty means DefaultVersion, or NodeImage's.
	Version   string
	NodeImage string
	// PullNever keeps the cluster from contacting any image registry.
	PullNever bool
	// BinaryDir is a folder with the embedded cluster's Kubernetes programs.
	BinaryDir string
	// Kubeconfig and KubeContext select an Existing cluster.
	Kubeconfig  string
	KubeContext string
	// Keep makes Close leave the cluster up and say on Notices how to reach it.
	Keep bool
	// Dir is a private folder for the cluster's files, removed by the caller.
	Dir string
	// Notices takes lines for the user, and Debug takes what -v shows. Neither is nil.
	Notices io.Writer
	Debug   io.Writer
}

// What kind and embedded share in Cluster.LoadImage.

// ErrUnnamedImage refuses an archive whose images no pod could ask for.
var ErrUnnamedImage = errors.New("the archive holds no image with a name; save the image by its name, not its ID")

// WithDefaultTag adds the default tag to an image's name. Without a tag, Docker would
// save every tag of the repository.
func WithDefaultTag(image string) string {
	if strings.Contains(path.Base(image), ":") {
		return image
	}
	return image + ":latest"
}

// NameInArchive returns the name that an OCI archive's annotations give an image, or "".
func NameInArchive(annotations map[string]string) string {
	for _, key := range []string{"io.containerd.image.name", "org.opencontainers.image.ref.name"} {
		// The second may be a bare tag.
		if name := annotations[key]; strings.Contains(name, "/") {
			return name
		}
	}
	return ""
}

// CanonicalImage makes "redis" and "docker.io/library/redis:latest" the same.
func CanonicalImage(image string) string {
	if ref, err := name.ParseReference(image); err == nil {
		return ref.Name()
	}
	return image
}
