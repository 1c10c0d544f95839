package images

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// hostPlatform is the only platform whose images the embedded cluster runs.
var hostPlatform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// wrongPlatformError says that an image exists only for other platforms. It begins with containerd's words, so that a
// pod's status reads the same as on a real node.
func wrongPlatformError(offered ...string) error {
	return fmt.Errorf("no match for platform %s: the image is for %s", hostPlatform, strings.Join(offered, ", "))
}

// checkPlatform returns an error if an image's configuration names another platform than this machine's. It accepts a
// configuration that names none.
func checkPlatform(file *v1.ConfigFile) error {
	imagePlatform := v1.Platform{
		OS:           cmp.Or(file.OS, hostPlatform.OS),
		Architecture: cmp.Or(file.Architecture, hostPlatform.Architecture),
	}
	if !imagePlatform.Satisfies(hostPlatform) {
		return wrongPlatformError(imagePlatform.String())
	}
	return nil
}

// chooseForHost returns the entry of a multi-platform index that can run on this machine.
func chooseForHost(index *v1.IndexManifest) (v1.Descriptor, error) {
	var offered []string
	for _, entry := range index.Manifests {
		if entry.Platform == nil || entry.Platform.Satisfies(hostPlatform) {
			return entry, nil
		}
		// An entry for the OS "unknown" is an attestation, and not an image.
		if entry.Platform.OS != "unknown" {
			offered = append(offered, entry.Platform.String())
		}
	}
	return v1.Descriptor{}, wrongPlatformError(offered...)
}
