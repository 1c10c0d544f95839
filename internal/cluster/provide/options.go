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

// Validate returns an error for options that are wrong or contradict each other. It starts no cluster.
func Validate(opts cluster.Options) error {
	if err := validateVersion(opts); err != nil {
		return err
	}
	switch opts.Type {
	case cluster.Existing:
		if len(opts.FeatureGates) > 0 {
			return errors.New("--feature-gates cannot change an existing cluster")
		}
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

// validateVersion checks that the requested Kubernetes version, if there is one, is a release and matches the node image.
func validateVersion(opts cluster.Options) error {
	requested := expandVersion(opts.Version)
	if requested == "" {
		return nil
	}
	if minorVersion.MatchString(requested) {
		oldest := cluster.Minor(cluster.KnownVersions[0])
		newest := cluster.Minor(cluster.KnownVersions[len(cluster.KnownVersions)-1])
		return fmt.Errorf("the Kubernetes version %q is not a release: add its patch number, as in %s.0; only %s to %s need none",
			opts.Version, requested, oldest, newest)
	}
	if !fullVersion.MatchString(requested) {
		return fmt.Errorf("the Kubernetes version %q is not a release such as %s", opts.Version, cluster.DefaultVersion)
	}
	imageVersion := cluster.VersionOfImage(opts.NodeImage)
	if opts.Type != cluster.Embedded && imageVersion != "" && imageVersion != requested {
		return fmt.Errorf("the node image %s is not Kubernetes %s; give only one of the two", opts.NodeImage, requested)
	}
	return nil
}

// Version returns the Kubernetes version that the options ask for, without a leading "v".
// If they name none, either directly or in the node image's tag, it returns the default version.
func Version(opts cluster.Options) string {
	return cmp.Or(expandVersion(opts.Version), cluster.VersionOfImage(opts.NodeImage), cluster.DefaultVersion)
}

// expandVersion removes a leading "v", and turns a known minor version such as 1.33 into its patch release.
func expandVersion(version string) string {
	version = strings.TrimPrefix(version, "v")
	for _, known := range cluster.KnownVersions {
		if cluster.Minor(known) == version {
			return known
		}
	}
	return version
}
