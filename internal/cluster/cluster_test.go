package cluster_test

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

func TestTagged(t *testing.T) {
	for image, want := range map[string]string{
		"shop":                  "shop:latest",
		"shop:1":                "shop:1",
		"localhost:5000/shop":   "localhost:5000/shop:latest",
		"localhost:5000/shop:1": "localhost:5000/shop:1",
		"shop@sha256:ab":        "shop@sha256:ab",
	} {
		if got := cluster.WithDefaultTag(image); got != want {
			t.Errorf("WithDefaultTag(%q) = %q, want %q", image, got, want)
		}
	}
}

func TestNameInArchive(t *testing.T) {
	const containerd, oci = "io.containerd.image.name", "org.opencontainers.image.ref.name"
	for _, test := range []struct {
		annotations map[string]string
		want        string
	}{
		{map[string]string{containerd: "docker.io/library/shop:1", oci: "localhost/shop:1"}, "docker.io/library/shop:1"},
		{map[string]string{oci: "localhost/shop:1"}, "localhost/shop:1"},
		{map[string]string{oci: "latest"}, ""},
		{nil, ""},
	} {
		if got := cluster.NameInArchive(test.annotations); got != test.want {
			t.Errorf("NameInArchive(%v) = %q, want %q", test.annotations, got, test.want)
		}
	}
}
