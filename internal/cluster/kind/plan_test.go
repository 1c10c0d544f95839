package kind

import "testing"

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
		if got := qualified(image); got != want {
			t.Errorf("qualified(%q) = %q, want %q", image, got, want)
		}
	}
}
