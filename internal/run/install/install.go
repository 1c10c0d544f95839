// Package install has the installers: the SDKs of Helm 3 and 4, a Helm program,
// Flux, Argo CD, and plain apply and delete.
package install

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
)

// Installer installs, upgrades and uninstalls one release. When a call's context ends, the call stops waiting.
type Installer interface {
	// Install and Upgrade return the objects as the installer rendered them, even with an error.
	// They return nil if it failed before it had rendered them.
	Install(context.Context, Target) (*manifest.Set, error)
	Upgrade(context.Context, Target) (*manifest.Set, error)
	Uninstall(context.Context, Target) error
}

// Rollbacker is an installer that stores a release's history, and so can roll back to the previous revision.
type Rollbacker interface {
	Rollback(context.Context, Target) error
}

// Tracker is an installer that adds a tracking annotation to its objects, and reads their hook annotations by its own rules.
type Tracker interface {
	Track(rendered *manifest.Set, namespace string) *manifest.Set
}

// OverwritesCRDs reports whether an installer may overwrite a CRD that the cluster already has with the one in a chart's
// crds/ folder. Helm 3 leaves such a CRD alone; Helm 4 updates it with server-side apply.
func OverwritesCRDs(installer Installer) bool {
	switch installer := installer.(type) {
	case SDK:
		return false
	case *Program:
		return !strings.HasPrefix(installer.Version, "3.")
	case *Flux:
		return !installer.skipsCRDs()
	}
	return true
}

// Target is the release that an installer acts on, with the cluster's address and the options of the install and the
// uninstall.
type Target struct {
	// Release has no Chart for plain manifests.
	chart.Release
	// Rendered are the release's objects. Apply and ArgoCD send these; Helm renders the chart itself.
	Rendered *manifest.Set
	// ContextNamespace is where objects without a namespace go.
	ContextNamespace string
	// StorageNamespace is where Helm keeps the release, if not in its namespace.
	StorageNamespace string
	// Live returns the objects on the cluster, for an installer that stores no release.
	Live func(context.Context) ([]*unstructured.Unstructured, error)

	Config    *rest.Config
	Timeout   time.Duration
	Install   scenario.Install
	Uninstall scenario.Uninstall
	Debug     io.Writer
}

func (t Target) cascade() string { return cmp.Or(t.Uninstall.Cascade, "background") }

func (t Target) storageNamespace() string { return cmp.Or(t.StorageNamespace, t.Namespace) }
