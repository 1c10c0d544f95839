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

// patchReleases complete a version such as 1.33. Not every release has a node image.
var patchReleases = map[string]string{
	"1.29": "1.29.4", "1.30": "1.30.3", "1.31": "1.31.4", "1.32": "1.32.3", "1.33": "1.33.4", "1.34": cluster.DefaultVersion,
}

var (
	fullVersion = regexp.MustCompile(`^1\.(0|[1-9]\d{0,3})\.(0|[1-9]\d{0,3})(-(alpha|beta|rc)\.\d{1,3})?$`)
	versionTag  = regexp.MustCompile(`:v(1\.\d{1,4}\.\d{1,4})(@|$)`)
)

// Validate finds the faults in the options that need no cluster to be seen.
func Validate(opts cluster.Options) error {
	asked := complete(opts.Version)
	if asked != "" && !fullVersion.MatchString(asked) {
		return fmt.Errorf("the Kubernetes version %q is not a release such as %s", opts.Version, cluster.DefaultVersion)
	}
	if tagged := imageVersion(opts.NodeImage); asked != "" && tagged != "" && tagged != asked && opts.Type != cluster.Embedded {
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
	return cmp.Or(complete(opts.Version), imageVersion(opts.NodeImage), cluster.DefaultVersion)
}

func complete(asked string) string {
	asked = strings.TrimPrefix(asked, "v")
	return cmp.Or(patchReleases[asked], asked)
}

func imageVersion(image string) string {
	if match := versionTag.FindStringSubmatch(image); match != nil {
		return match[1]
	}
	return ""
}
