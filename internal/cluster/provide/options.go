package provide

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/binaries"
	"github.com/lifecycle/lifecycle/internal/cluster/existing"
)

var (
	fullVersion  = regexp.MustCompile(`^1\.(0|[1-9]\d{0,3})\.(0|[1-9]\d{0,3})(-(alpha|beta|rc)\.\d{1,3})?$`)
	minorVersion = regexp.MustCompile(`^1\.(0|[1-9]\d{0,3})$`)
)

// Validate finds the faults in the options that need no cluster to be seen.
func Validate(opts cluster.Options) error {
	asked := complete(opts.Version)
	if minorVersion.MatchString(asked) {
		return fmt.Errorf("the Kubernetes version %q is not a release: add its patch number, as in %s.0; only %s to %s need none",
			opts.Version, asked, cluster.Minor(cluster.KnownVersions[0]), cluster.Minor(cluster.KnownVersions[len(cluster.KnownVersions)-1]))
	}
	if asked != "" && !fullVersion.MatchString(asked) {
		return fmt.Errorf("the Kubernetes version %q is not a release such as %s", opts.Version, cluster.DefaultVersion)
	}
	if tagged := cluster.VersionOfImage(opts.NodeImage); asked != "" && tagged != "" && tagged != asked && opts.Type != cluster.Embedded {
		return fmt.Errorf("the node image %s is not Kubernetes %s; give only one of the two", opts.NodeImage, asked)
	}
	switch opts.Type {
	case cluster.Existing:
		return existing.Validate(opts)
	case cluster.Embedded:
		if err := binaries.CheckVersion(Version(opts)); err != nil {
			return err
		}
	case "", cluster.Auto, cluster.Kind:
	default:
		return fmt.Errorf("unknown cluster %q: choose auto, kind, embedded or existing", opts.Type)
	}
	if opts.Kubeconfig != "" || opts.KubeContext != "" {
		return errors.New("--kubeconfig and --kube-context need --cluster existing")
	}
	if opts.BinaryDir != "" && opts.Type != cluster.Kind {
		return binaries.CheckDir(opts.BinaryDir)
	}
	return nil
}

// Version is the Kubernetes version, with no leading "v", that the cluster will
// have as far as the options tell. Where they don't, it is the default.
func Version(opts cluster.Options) string {
	return cmp.Or(complete(opts.Version), cluster.VersionOfImage(opts.NodeImage), cluster.DefaultVersion)
}

func complete(asked string) string {
	asked = strings.TrimPrefix(asked, "v")
	for _, release := range cluster.KnownVersions {
		if cluster.Minor(release) == asked {
			return release
		}
	}
	return asked
}
