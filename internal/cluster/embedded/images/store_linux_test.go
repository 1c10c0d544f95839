package images

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/lifecycle/lifecycle/internal/cluster"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// layerOf takes entries as "dir/", "file", "link -> target" or "hard => target".
func layerOf(t *testing.T, entries ...string) layerOpener {
	var buffer bytes.Buffer
	w := tar.NewWriter(&buffer)
	for _, entry := range entries {
		header := &tar.Header{Name: entry, Mode: 0o4555}
		if name, target, ok := strings.Cut(entry, " -> "); ok {
			header.Name, header.Linkname, header.Typeflag = name, target, tar.TypeSymlink
		} else if name, target, ok := strings.Cut(entry, " => "); ok {
			header.Name, header.Linkname, header.Typeflag = name, target, tar.TypeLink
		}
		check(t, w.WriteHeader(header))
	}
	check(t, w.Close())
	return func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(buffer.Bytes())), nil }
}

// files lists what is not a folder.
func files(t *testing.T, root string) (names []string) {
	check(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, strings.TrimPrefix(path, root+"/"))
		}
		return err
	}))
	return names
}

func TestLayersStack(t *testing.T) {
	root := t.TempDir()
	for _, layer := range []layerOpener{
		layerOf(t, "usr/bin/", "bin -> /usr/bin", "gone/a", "opaque/old", "opaque/deep/old", "was-dir/a", "was-file"),
		layerOf(t, "bin/tool", "hard => bin/tool", ".wh.gone", "opaque/deep/new", "opaque/.wh..wh..opq",
			"was-dir", "was-file/", "was-file/a"),
	} {
		_, err := applyLayer(t.Context(), root, layer)
		check(t, err)
	}
	want := []string{"bin", "hard", "opaque/deep/new", "usr/bin/tool", "was-dir", "was-file/a"}
	if got := files(t, root); !slices.Equal(got, want) {
		t.Errorf("files = %q, want %q", got, want)
	}
	if info, err := os.Stat(filepath.Join(root, "hard")); err != nil || info.Mode() != 0o555 {
		t.Errorf("a setuid program became %v, %v", info, err)
	}
}

func TestLayersStayInTheirRoot(t *testing.T) {
	for _, entries := range [][]string{
		{"../outside/new"},
		{"OUTSIDE/new"},
		{"link -> OUTSIDE", "link/new"},
		{"link -> ../outside", "link/new"},
		{"link -> OUTSIDE/file", "link"},
		{"link -> OUTSIDE", "link/"},
		{"link -> OUTSIDE", "link/.wh.file"},
		{"link -> OUTSIDE", "link/.wh..wh..opq"},
		{"../outside/.wh.file"},
		{".wh..."},
		{"hard => ../outside/file"},
		{"link -> OUTSIDE", "hard => link/file"},
		{"link -> OUTSIDE/file", "hard => link"},
		{"dir/a", "dir -> OUTSIDE", "dir/new"},
	} {
		t.Run(strings.Join(entries, ","), func(t *testing.T) {
			dir := t.TempDir()
			root, outside := filepath.Join(dir, "root"), filepath.Join(dir, "outside")
			file := filepath.Join(outside, "file")
			check(t, os.Mkdir(root, 0o700))
			check(t, os.Mkdir(outside, 0o700))
			check(t, os.WriteFile(file, []byte("host"), 0o600))
			before := describe(t, outside, file)
			for i := range entries {
				entries[i] = strings.ReplaceAll(entries[i], "OUTSIDE", outside)
			}
			// Refusing the layer is as good as containing it.
			_, _ = applyLayer(t.Context(), root, layerOf(t, entries...))
			if after := describe(t, outside, file); after != before || len(files(t, outside)) != 1 {
				t.Errorf("outside was %s, and is %s with %q", before, after, files(t, outside))
			}
		})
	}
}

func describe(t *testing.T, paths ...string) (text string) {
	for _, path := range paths {
		var s syscall.Stat_t
		check(t, syscall.Lstat(path, &s))
		text += fmt.Sprintf("[mode %o, owner %d, %d links, %d bytes]", s.Mode, s.Uid, s.Nlink, s.Size)
	}
	return text
}

func TestLayerMustMatchTheConfiguration(t *testing.T) {
	store := NewStore(t.Context(), t.TempDir(), "")
	config := []byte(`{"rootfs": {"diff_ids": ["sha256:` + strings.Repeat("0", 64) + `"]}}`)
	for range 2 {
		_, err := store.unpackLayers(t.Context(), config, []layerOpener{layerOf(t, "file")})
		if err == nil || !strings.Contains(err.Error(), "layer 1 has the digest") {
			t.Errorf("got %v", err)
		}
	}
}

func TestPullFollowsTheTagAndFallsBackToTheCache(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, cache := server.Listener.Addr().String()+"/app:1", t.TempDir()
	ref, err := name.ParseReference(tag)
	check(t, err)
	var want v1.Hash
	pull := func() {
		t.Helper()
		image, err := NewStore(t.Context(), cache, "").Pull(t.Context(), tag, nil)
		if err != nil || image.ID != want.String() || len(files(t, image.Root)) != 2 {
			t.Fatalf("pulled %v, %v; want %s", image, err, want)
		}
	}
	for range 2 {
		image, err := random.Image(16, 2)
		check(t, err)
		check(t, remote.Write(ref, image))
		want, err = image.ConfigName()
		check(t, err)
		pull()
	}
	server.Close()
	pull()
}

func TestLoadCompressedOCIArchive(t *testing.T) {
	image, err := random.Image(16, 2)
	check(t, err)
	dir, err := layout.Write(t.TempDir(), empty.Index)
	check(t, err)
	annotations := map[string]string{"io.containerd.image.name": "docker.io/library/app:1"}
	check(t, dir.AppendImage(image, layout.WithAnnotations(annotations)))
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	check(t, errors.Join(archive.AddFS(os.DirFS(string(dir))), archive.Close(), zipped.Close()))

	store, scratch, file := NewStore(t.Context(), t.TempDir(), ""), t.TempDir(), filepath.Join(t.TempDir(), "app.tgz")
	check(t, os.WriteFile(file, packed.Bytes()[:packed.Len()/2], 0o600))
	if _, err := store.Load(t.Context(), file, "", scratch); err == nil || !strings.Contains(err.Error(), "not an image archive") {
		t.Errorf("half an archive: %v", err)
	}
	check(t, os.WriteFile(file, packed.Bytes(), 0o600))
	_, err = store.Load(t.Context(), file, "", scratch)
	check(t, err)
	if loaded, err := store.Present("app:1"); err != nil || loaded == nil || len(files(t, loaded.Root)) != 2 {
		t.Errorf("app:1 is %v, %v", loaded, err)
	}
	if left := files(t, scratch); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestLoadNamesAnUnnamedOCIImageByItsAlias(t *testing.T) {
	image, err := random.Image(16, 2)
	check(t, err)
	dir, err := layout.Write(t.TempDir(), empty.Index)
	check(t, err)
	check(t, dir.AppendImage(image))
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	check(t, errors.Join(archive.AddFS(os.DirFS(string(dir))), archive.Close()))
	store, file := NewStore(t.Context(), t.TempDir(), ""), filepath.Join(t.TempDir(), "app.tar")
	check(t, os.WriteFile(file, packed.Bytes(), 0o600))

	if _, err := store.Load(t.Context(), file, "", t.TempDir()); !errors.Is(err, cluster.ErrUnnamedImage) {
		t.Errorf("without an alias: %v", err)
	}
	_, err = store.Load(t.Context(), file, "app:1", t.TempDir())
	check(t, err)
	if loaded, err := store.Present("app:1"); err != nil || loaded == nil || len(files(t, loaded.Root)) != 2 {
		t.Errorf("app:1 is %v, %v", loaded, err)
	}
}

func TestArchiveIsNotBlamedForOtherFailures(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	fullDisk := func() (io.ReadCloser, error) {
		return io.NopCloser(iotest.ErrReader(&fs.PathError{Op: "write", Path: "blob", Err: syscall.ENOSPC})), nil
	}
	_, missingErr := NewStore(t.Context(), t.TempDir(), "").Load(t.Context(), filepath.Join(t.TempDir(), "none"), "", t.TempDir())
	_, fullErr := extractArchive(t.Context(), t.TempDir(), fullDisk)
	_, cancelErr := extractArchive(cancelled, t.TempDir(), layerOf(t, "file"))
	for want, got := range map[error]error{fs.ErrNotExist: missingErr, syscall.ENOSPC: fullErr, context.Canceled: cancelErr} {
		if !errors.Is(got, want) || strings.Contains(got.Error(), "not an image archive") {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
