// Package cluster defines the interface that the three types of cluster
// implement: kind, the embedded cluster and a user's existing cluster.
package cluster

import (
	"context"
	"errors"
	"io"

	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// These are the types of cluster, as the flag --cluster names them. Auto means Kind if that can run, and otherwise Embedded.
const (
	Auto     = "auto"
	Kind     = "kind"
	Embedded = "embedded"
	Existing = "existing"
)

// ToolboxImage is an image with a shell and kubectl. kind and the embedded cluster always have it, without a registry.
const ToolboxImage = "localhost/lifecycle-toolbox:1"

// When the embedded cluster does not run a container from its own image, the containerID
// in the pod's status starts with one of these prefixes.
const (
	// SimulatedIDPrefix marks a container for which nothing was run. Its status reports success without any process behind it.
	SimulatedIDPrefix = "simulated://"
	// ToolboxIDPrefix marks a container whose command was run in ToolboxImage.
	ToolboxIDPrefix = "toolbox://"
)

// MinFreeBytes is the free space below which a node's disk counts as full.
const MinFreeBytes = 64 << 20

// ErrNoAudit is returned by Cluster.Audit if the cluster has no audit log that can be read.
var ErrNoAudit = errors.New("this cluster's audit log cannot be read")

// Cluster is a running cluster that is ready for pods and Services.
// Its methods are safe for concurrent use.
type Cluster interface {
	// Info describes the cluster.
	Info() Info
	// Config returns a new copy of the client configuration of a cluster administrator.
	Config() *rest.Config
	// Audit streams the audit log from its first line until ctx ends, across rotations. The stream has
	// one JSON event on each line, as hack/audit-policy.yaml selects them. If a line may have been
	// lost, reading from the stream returns an error.
	Audit(ctx context.Context) (io.ReadCloser, error)
	// LoadImage makes images available to pods, and returns their names. The argument is
	// the path of an image archive, or the name of an image in the local container engine.
	LoadImage(ctx context.Context, image string) ([]string, error)
	// RunWorkloads makes the embedded cluster run the containers of long-running pods, which it otherwise only simulates. That
	// holds for the pods that start before undo is called. It applies to one namespace, or to all if that is empty. If images
	// are given, it applies only to pods that use one of them. Other clusters always run every pod.
	RunWorkloads(namespace string, images ...string) (undo func())
	// RunControllers is like RunWorkloads for the pods whose ServiceAccount may write to the cluster. Such a pod is still
	// simulated if its image cannot be had, and so is a container that fails for want of a network or a real node.
	RunControllers(namespace string) (undo func())
	// MayHaveImage returns false if it is certain that no pod can get an image.
	MayHaveImage(image string) bool
	// DiskFull reports whether a node's disk is known to be full.
	DiskFull(ctx context.Context) bool
	// RefreshGarbageCollector makes the garbage collector discover new CRDs now, instead of within 30 seconds.
	// Only the embedded cluster can do this. The others return errors.ErrUnsupported.
	RefreshGarbageCollector(ctx context.Context) error
	// Close stops everything that was started for the cluster, and removes its files.
	Close() error
}

// Info describes a running cluster.
type Info struct {
	// Type is Kind, Embedded or Existing.
	Type string
	// Version is the Kubernetes version, without a leading "v".
	Version string
	// FellBack is true if Auto chose Embedded because kind cannot run.
	FellBack bool
	// Simulates is true if long-running pods are simulated by default. Such a cluster is cheap enough to run several at once.
	Simulates bool
	// Capabilities say what the cluster can do. The harness and the checks must decide by these, and never by Type.
	Capabilities record.Capabilities
}

// Options say which cluster to start.
type Options struct {
	// Type is Auto, Kind, Embedded or Existing. Empty means Auto.
	Type string
	// Version is the Kubernetes version, without a leading "v". Empty means that of NodeImage, or else DefaultVersion.
	Version string
	// NodeImage replaces kind's stock node image.
	NodeImage string
	// FeatureGates turn features of Kubernetes on or off.
	FeatureGates map[string]bool
	// PullNever keeps the cluster from contacting any image registry.
	PullNever bool
	// BinaryDir is a folder with the Kubernetes programs for the embedded cluster. Empty means those in the cache.
	BinaryDir string
	// Kubeconfig and KubeContext select an Existing cluster.
	Kubeconfig  string
	KubeContext string
	// Keep makes Close leave the cluster running, and write to Notices how to reach it.
	Keep bool
	// Dir is a private folder for the cluster's files. The caller creates and removes it.
	Dir string
	// Notices receives messages for the user. It must not be nil.
	Notices io.Writer
	// Debug receives the messages that the flag -v shows. It must not be nil.
	Debug io.Writer
}
