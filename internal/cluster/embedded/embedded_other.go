//go:build !linux

package embedded

import (
	"context"
	"fmt"
	"runtime"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

// Available says why the embedded cluster cannot run here.
func Available() error {
	return fmt.Errorf("the embedded cluster needs Linux namespaces, which %s does not have; use --cluster kind", runtime.GOOS)
}

// Start fails as Available does.
func Start(context.Context, cluster.Options) (cluster.Cluster, error) { return nil, Available() }

// RemoveLeftover has nothing to remove.
func RemoveLeftover(string) error { return nil }

// TryToolbox fails as Available does.
func TryToolbox(string) error { return Available() }
