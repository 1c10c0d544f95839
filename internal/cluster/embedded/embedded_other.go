//go:build !linux

package embedded

import (
	"context"
	"fmt"
	"runtime"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

// Available always returns an error, because the embedded cluster runs only on Linux.
func Available() error {
	return fmt.Errorf("the embedded cluster needs Linux namespaces, which %s does not have; use --cluster kind", runtime.GOOS)
}

// Start always returns the error of Available.
func Start(context.Context, cluster.Options) (cluster.Cluster, error) { return nil, Available() }

// RemoveLeftover does nothing, because no embedded cluster can have run here.
func RemoveLeftover(string) error { return nil }

// TryToolbox always returns the error of Available.
func TryToolbox(string) error { return Available() }
