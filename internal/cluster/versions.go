package cluster

import (
	"regexp"
	"strings"
)

// DefaultVersion is the Kubernetes version of kind and embedded.
const DefaultVersion = "1.34.3"

// KnownVersions are what a minor version such as 1.33 stands for, oldest first. Not every release has a node image.
var KnownVersions = []string{"1.29.4", "1.30.3", "1.31.4", "1.32.3", "1.33.4", DefaultVersion, "1.35.8", "1.36.4", "1.37.0"}

// Minor returns 1.34 for 1.34.3.
func Minor(version string) string {
	parts := strings.SplitN(version, ".", 3)
	return strings.Join(parts[:min(2, len(parts))], ".")
}

var versionTag = regexp.MustCompile(`:v(1\.\d{1,4}\.\d{1,4})(@|$)`)

// VersionOfImage returns the version that a node image's tag names, or "".
func VersionOfImage(image string) string {
	if match := versionTag.FindStringSubmatch(image); match != nil {
		return match[1]
	}
	return ""
}
