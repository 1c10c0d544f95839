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

func (c Cache) download(ctx context.Context, version, dir string) error {
	if strings.Count(version, ".") == 1 {
		latest, err := firstWord(ctx, c.Releases+"/stable-"+version+".txt")
		if err != nil {
			return err
		}
		version = strings.TrimPrefix(latest, "v")
	}
	_, _ = fmt.Fprintf(c.Notices, "Downloading Kubernetes %s from %s, once.\n", version, c.Releases)
	for _, name := range programs {
		url := fmt.Sprintf("%s/v%s/bin/linux/%s/%s", c.Releases, version, runtime.GOARCH, name)
		if err := c.save(ctx, url, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func (c Cache) save(ctx context.Context, url, path string) error {
	want, err := firstWord(ctx, url+".sha256")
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
	progress := &bar{out: c.Notices, name: filepath.Base(path), total: response.ContentLength, redraw: isLive(c.Notices)}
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

func firstWord(ctx context.Context, url string) (string, error) {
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

// isLive reports whether w redraws a line after a carriage return, as a progress.Display on a terminal does.
func isLive(w io.Writer) bool {
	display, ok := w.(interface{ Live() bool })
	return ok && display.Live()
}

// bar shows a download's progress: in place on a terminal, else as a line for each quarter.
type bar struct {
	out         io.Writer
	name        string
	redraw      bool
	done, total int64
	shown       int
}

const barWidth = 24

func (b *bar) Write(p []byte) (int, error) {
	b.done += int64(len(p))
	if b.total <= 0 {
		return len(p), nil
	}
	switch filled := int(b.done * barWidth / b.total); {
	case filled >= barWidth:
	case b.redraw && filled > b.shown:
		b.draw(filled, "\r")
	case filled >= b.shown+barWidth/4:
		b.draw(filled, "\n")
	}
	return len(p), nil
}

func (b *bar) finish() {
	if b.done >= b.total {
		b.shown = barWidth
	}
	b.draw(b.shown, "\n")
}

func (b *bar) draw(filled int, end string) {
	b.shown = filled
	_, _ = fmt.Fprintf(b.out, "  %-23s [%-*s] %3d MB%s", b.name, barWidth, strings.Repeat("=", filled), b.done/1e6, end)
}
