package cluster

import (
	"errors"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// ErrUnnamedImage means that no image in an archive has a name, so no pod could refer to one.
var ErrUnnamedImage = errors.New("the archive holds no image with a name; save the image by its name, not its ID")

// WithDefaultTag appends ":latest" to an image name that has neither a tag nor a digest.
// Given a name without a tag, "docker save" would save every tag of the repository.
func WithDefaultTag(image string) string {
	if strings.Contains(path.Base(image), ":") {
		return image
	}
	return image + ":latest"
}

// NameInArchive returns the image name in the annotations of an entry of an OCI archive's index, or "" if they have none.
func NameInArchive(annotations map[string]string) string {
	for _, key := range []string{"io.containerd.image.name", "org.opencontainers.image.ref.name"} {
		// The second annotation may hold only a tag, which has no slash.
		if name := annotations[key]; strings.Contains(name, "/") {
			return name
		}
	}
	return ""
}

// CanonicalImage returns the same string for all spellings of an image name, such as "redis"
// and "docker.io/library/redis:latest". It returns an invalid name unchanged.
func CanonicalImage(image string) string {
	if ref, err := name.ParseReference(image); err == nil {
		return ref.Name()
	}
	return image
}
