package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

// version is set by a release build's linker flags.
var version string

func buildVersion() string {
	return cmp.Or(version, moduleVersion("github.com/lifecycle/lifecycle"))
}

func moduleVersion(path string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == path && module.Version != "" {
				return module.Version
			}
		}
	}
	return "(unknown)"
}

func newVersion(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of lifecycle and of what it has built in",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintf(streams.Out, "lifecycle %s\nHelm %s, kind %s, Kubernetes %s by default, %s %s/%s\n",
				buildVersion(), moduleVersion("helm.sh/helm/v3"), moduleVersion("sigs.k8s.io/kind"),
				cluster.DefaultVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
