package images

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

var platform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// otherPlatform begins as containerd's error does, so that both are read alike.
func otherPlatform(offered ...string) error {
	return fmt.Errorf("no match for platform %s: the image is for %s", platform, strings.Join(offered, ", "))
}

// checkPlatform accepts a configuration that names none.
func checkPlatform(file *v1.ConfigFile) error {
	own := v1.Platform{OS: cmp.Or(file.OS, platform.OS), Architecture: cmp.Or(file.Architecture, platform.Architecture)}
	if !own.Satisfies(platform) {
		return otherPlatform(own.String())
	}
	return nil
}

// choose returns an index's entry for this machine.
func choose(index *v1.IndexManifest) (v1.Descriptor, error) {
	var offered []string
	for _, entry := range index.Manifests {
		if entry.Platform == nil || entry.Platform.Satisfies(platform) {
			return entry, nil
		} else if entry.Platform.OS != "unknown" { // as attestations have it
			offered = append(offered, entry.Platform.String())
		}
	}
	return v1.Descriptor{}, otherPlatform(offered...)
}
