package images

import (
	"strings"
	"testing"
)

func TestKeys(t *testing.T) {
	const digest = "@sha256:0000000000000000000000000000000000000000000000000000000000000000"
	var usage Usage
	r := NewReplacer(map[string]string{
		"bitnami/kubectl:1.30":    "a",
		"docker.io/library/redis": "b",
		"unused*":                 "c",
		"quay.io/app:*":           "d",
		"quay.io/app:2":           "e",
	}, false, &usage)
	for image, want := range map[string]string{
		"bitnami/kubectl:1.30" + digest:  "a",
		"docker.io/bitnami/kubectl:1.30": "a",
		"bitnami/kubectl:1.31":           "bitnami/kubectl:1.31",
		"redis:7":                        "b",
		"redis" + digest:                 "b",
		"example.com/redis:7":            "example.com/redis:7",
		"quay.io/app:1":                  "d",
		"quay.io/app:2":                  "e",
	} {
		if got := r.substitute(image); got != want {
			t.Errorf("%s becomes %s, want %s", image, got, want)
		}
	}
	var notices strings.Builder
	usage.ReportUnused(&notices)
	if notices.String() != "no image matched unused*, so nothing was replaced for it\n" {
		t.Errorf("got %q", notices.String())
	}
}
