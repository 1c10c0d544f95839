package cluster

import (
	"errors"
	"path"
	"strings"
)

// What kind and embedded share in Cluster.LoadImage.

// ErrUnnamedImage refuses an archive whose images no pod could ask for.
var ErrUnnamedImage = errors.New("the archive holds no image with a name; save the image by its name, not its ID")

// Tagged adds the default tag to an image's name. Without a tag, Docker would
// save every tag of the repository.
func Tagged(image string) string {
	if strings.Contains(path.Base(image), ":") {
		return image
	}
	return image + ":latest"
}

// NameInArchive returns the name that an OCI archive's annotations give an image, or "".
func NameInArchive(annotations map[string]string) string {
	for _, key := range []string{"io.containerd.image.name", "org.opencontainers.image.ref.name"} {
		// The second may be a bare tag.
		if name := annotations[key]; strings.Contains(name, "/") {
			return name
		}
	}
	return ""
}
