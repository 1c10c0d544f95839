package kind

import (
	"regexp"
	"testing"

	"sigs.k8s.io/kind/pkg/apis/config/defaults"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestQualified(t *testing.T) {
	for image, want := range map[string]string{
		"operator":                  "docker.io/library/operator:latest",
		"docker.io/operator:dev":    "docker.io/library/operator:dev",
		"kindest/node:v1.34.3":      "docker.io/kindest/node:v1.34.3",
		"kindest/node@sha256:ab":    "docker.io/kindest/node@sha256:ab",
		"localhost/operator:dev":    "localhost/operator:dev",
		"registry.example:5000/a/b": "registry.example:5000/a/b:latest",
	} {
		if got := fullImageName(image); got != want {
			t.Errorf("qualified(%q) = %q, want %q", image, got, want)
		}
	}
}

func TestKnownReleasesArePinned(t *testing.T) {
	stock := func(release string) string { return NodeImages(cluster.Options{Version: release})[0] }
	for _, release := range cluster.KnownVersions {
		if !regexp.MustCompile(`:v` + release + `@sha256:[0-9a-f]{64}$`).MatchString(stock(release)) {
			t.Errorf("%s is not pinned", stock(release))
		}
	}
	if newest := stock(cluster.KnownVersions[len(cluster.KnownVersions)-1]); newest != fullImageName(defaults.Image) {
		t.Errorf("kind's own image is %s, and ours %s: take the digests from kind's release notes", defaults.Image, newest)
	}
	if got := stock("1.31.0"); got != "docker.io/kindest/node:v1.31.0" {
		t.Errorf("a release without a digest is %s", got)
	}
}
