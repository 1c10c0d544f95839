package download

import (
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"net/http"
	"time"
)

// body is an answer that is asked for again when it breaks off, and goes on where it was.
type body struct {
	transport *Transport
	request   *http.Request
	status    int
	current   io.ReadCloser
	// read counts the bytes passed on, and sum tells whether a later answer begins with them.
	read   int64
	sum    hash.Hash32
	breaks int
	err    error
}

func newBody(t *Transport, r *http.Request, response *http.Response) *body {
	return &body{transport: t, request: r, status: response.StatusCode, current: impatient{response.Body}, sum: crc32.NewIEEE()}
}

func (b *body) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.current.Read(p)
	b.read += int64(n)
	_, _ = b.sum.Write(p[:n]) // it never fails
	switch limit := b.transport.limit; {
	case limit > 0 && b.read > limit:
		b.err = b.transport.tooLarge()
	case err == nil, errors.Is(err, io.EOF), b.request.Context().Err() != nil:
		b.err = err
	default:
		b.err = b.resume(err)
	}
	return n, b.err
}

func (b *body) resume(cause error) error {
	for b.request.Method == http.MethodGet && b.breaks < retries {
		b.breaks++
		_ = b.current.Close()
		response, err := b.transport.send(b.request)
		if err != nil {
			return err
		}
		b.current = impatient{response.Body}
		again := crc32.NewIEEE()
		if _, err := io.CopyN(again, b.current, b.read); err != nil {
			continue
		}
		if response.StatusCode == b.status && again.Sum32() == b.sum.Sum32() {
			return nil
		}
		break
	}
	// With %v, since readers of archives take an unexpected end for a fault of the archive.
	return UnavailableError{fmt.Errorf("the download from %s broke off: %v", b.request.URL.Host, cause)}
}

func (b *body) Close() error { return b.current.Close() }

// impatient fails a read that gets nothing for too long.
type impatient struct{ io.ReadCloser }

func (r impatient) Read(p []byte) (int, error) {
	timer := time.AfterFunc(silence, func() { _ = r.Close() })
	n, err := r.ReadCloser.Read(p)
	if !timer.Stop() {
		err = fmt.Errorf("nothing came for %s", silence)
	}
	return n, err
}
