package kind

import (
	"archive/tar"
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func TestImageNames(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"manifest.json", `[{"RepoTags": ["a:1", "b:2"]}]`, "[a:1 b:2]"},
		{"./index.json", `{"manifests": [{"annotations": {"org.opencontainers.image.ref.name": "localhost/a:1"}}]}`, "[localhost/a:1]"},
		{"manifest.json", `[{"RepoTags": null}]`, "no image with a name"},
		{"manifest.json", `oops`, "not an image archive"},
	} {
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		check(t, w.WriteHeader(&tar.Header{Name: c.file, Size: int64(len(c.content))}))
		_, err := w.Write([]byte(c.content))
		check(t, err)
		check(t, w.Close())
		if got := fmt.Sprint(imageNames(&archive)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.content, got, c.want)
		}
	}
}
