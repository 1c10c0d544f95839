package binaries

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/lifecycle/lifecycle/internal/sys/download"
)

// download gets the programs of a version from the release server, into dir. A minor version such as 1.34 stands for its
// latest patch release.
func (c Cache) download(ctx context.Context, version, dir string) error {
	if strings.Count(version, ".") == 1 {
		latest, err := getFirstWord(ctx, c.ReleasesURL+"/stable-"+version+".txt")
		if err != nil {
			return err
		}
		version = strings.TrimPrefix(latest, "v")
	}
	_, _ = fmt.Fprintf(c.Notices, "Downloading Kubernetes %s from %s, once.\n", version, c.ReleasesURL)
	for _, name := range programs {
		url := fmt.Sprintf("%s/v%s/bin/linux/%s/%s", c.ReleasesURL, version, runtime.GOARCH, name)
		if err := c.downloadProgram(ctx, url, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// downloadProgram saves the file at url to path, and verifies it against its published SHA-256 checksum.
func (c Cache) downloadProgram(ctx context.Context, url, path string) error {
	want, err := getFirstWord(ctx, url+".sha256")
	if err != nil {
		return err
	}
	response, err := get(ctx, url)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	hash := sha256.New()
	progress := &progressBar{out: c.Notices, name: filepath.Base(path), total: response.ContentLength, inPlace: canRedraw(c.Notices)}
	_, err = io.Copy(io.MultiWriter(file, hash, progress), response.Body)
	progress.finish()
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("download %s: %w", url, err)
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return fmt.Errorf("%s has the checksum %s, but %q is published for it", url, got, want)
	}
	return nil
}

// getFirstWord returns the first word of the small text file at url, such as a version or a checksum.
func getFirstWord(ctx context.Context, url string) (string, error) {
	response, err := get(ctx, url)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	var word string
	if _, err := fmt.Fscan(io.LimitReader(response.Body, 256), &word); err != nil {
		return "", fmt.Errorf("read %s: %w", url, err)
	}
	return word, nil
}

var client = &http.Client{Transport: download.NewTransport(nil, 0)}

// get sends a GET request, and returns an error for any status other than 200.
func get(ctx context.Context, url string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("get %s: %s", url, response.Status)
	}
	return response, nil
}
