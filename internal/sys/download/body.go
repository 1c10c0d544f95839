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

// resumingBody is a response body that survives a broken connection. It then
// repeats the request, and skips the bytes that the caller has already read.
type resumingBody struct {
	transport *Transport
	request   *http.Request
	// status is that of the first response. A later response must have the same.
	status int
	// current is the body of the latest response.
	current io.ReadCloser
	// delivered counts the bytes that the caller has read.
	delivered int64
	// checksum covers the delivered bytes. It shows whether a later response starts with the same ones.
	checksum hash.Hash32
	// retries counts how often the request has been repeated.
	retries int
	// err is what ended the body. Every further Read returns it.
	err error
}

func newResumingBody(t *Transport, r *http.Request, response *http.Response) *resumingBody {
	return &resumingBody{
		transport: t,
		request:   r,
		status:    response.StatusCode,
		current:   timeoutReader{response.Body},
		checksum:  crc32.NewIEEE(),
	}
}

func (b *resumingBody) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.current.Read(p)
	b.delivered += int64(n)
	_, _ = b.checksum.Write(p[:n]) // Writing to a hash never fails.
	switch {
	case b.transport.exceedsLimit(b.delivered):
		b.err = b.transport.tooLargeError()
	case err == nil, errors.Is(err, io.EOF), b.request.Context().Err() != nil:
		b.err = err
	default:
		b.err = b.resume(err)
	}
	return n, b.err
}

// resume replaces the body, whose read failed with cause, by a new one that is positioned after the delivered bytes.
func (b *resumingBody) resume(cause error) error {
	for b.request.Method == http.MethodGet && b.retries < maxRetries {
		b.retries++
		_ = b.current.Close()
		response, err := b.transport.sendWithRetries(b.request)
		if err != nil {
			return err
		}
		b.current = timeoutReader{response.Body}
		skipped := crc32.NewIEEE()
		if _, err := io.CopyN(skipped, b.current, b.delivered); err != nil {
			continue
		}
		sameContent := response.StatusCode == b.status && skipped.Sum32() == b.checksum.Sum32()
		if !sameContent {
			break
		}
		return nil
	}
	// The cause is not wrapped, because archive readers would mistake an io.ErrUnexpectedEOF for a sign of a corrupt archive.
	return UnavailableError{fmt.Errorf("the download from %s broke off: %v", b.request.URL.Host, cause)}
}

func (b *resumingBody) Close() error { return b.current.Close() }

// timeoutReader closes its reader and returns an error when a read gets nothing for silenceTimeout.
type timeoutReader struct{ io.ReadCloser }

func (r timeoutReader) Read(p []byte) (int, error) {
	timer := time.AfterFunc(silenceTimeout, func() { _ = r.Close() })
	n, err := r.ReadCloser.Read(p)
	if !timer.Stop() {
		err = fmt.Errorf("nothing came for %s", silenceTimeout)
	}
	return n, err
}
