package cluster

import (
	"regexp"
	"strings"
)

// DefaultVersion is the Kubernetes version that kind and the embedded cluster run unless another is asked for.
const DefaultVersion = "1.34.3"

// KnownVersions lists, oldest first, the patch release that is used when the user gives only a minor version such as 1.33. The
// list is hard-coded, because kind does not publish a node image for every patch release.
var KnownVersions = []string{"1.29.4", "1.30.3", "1.31.4", "1.32.3", "1.33.4", DefaultVersion, "1.35.8", "1.36.4", "1.37.0"}

// Minor returns a version without its patch number, such as 1.34 for 1.34.3.
func Minor(version string) string {
	parts := strings.SplitN(version, ".", 3)
	return strings.Join(parts[:min(2, len(parts))], ".")
}

var versionTag = regexp.MustCompile(`:v(1\.\d{1,4}\.\d{1,4})(@|$)`)

// VersionOfImage returns the Kubernetes version in a node image's tag, or "" if the tag is not a version.
func VersionOfImage(image string) string {
	if match := versionTag.FindStringSubmatch(image); match != nil {
		return match[1]
	}
	return ""
}
