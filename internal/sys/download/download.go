// Package download provides an HTTP transport that retries after network errors and temporary server errors. Its errors
// distinguish an outage from a server's real answer, such as "not found".
package download

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

// silenceTimeout is how long a server may send nothing before the request counts as failed.
const silenceTimeout = 45 * time.Second

// UnavailableError means that a download failed because of the network, the server or this machine.
// It does not mean that the requested address is wrong.
type UnavailableError struct{ Cause error }

func (e UnavailableError) Error() string { return e.Cause.Error() }
func (e UnavailableError) Unwrap() error { return e.Cause }

// IsUnavailable reports whether err is or wraps an UnavailableError.
func IsUnavailable(err error) bool { return errors.As(err, &UnavailableError{}) }

// Transport is an http.RoundTripper that retries requests which have no body. When it stops
// retrying, it returns an UnavailableError, also if the last response had the status 408, 429 or 5xx.
type Transport struct {
	base http.RoundTripper
	// limit is the largest response body that is accepted, in bytes. Zero means no limit.
	limit int64
}

// NewTransport returns a Transport that refuses a response body of more than limit
// bytes. A limit of zero means no limit. The TLS configuration may be nil.
func NewTransport(config *tls.Config, limit int64) *Transport {
	base := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		TLSClientConfig:       config,
		ForceAttemptHTTP2:     true,
		DialContext:           (&net.Dialer{Timeout: silenceTimeout}).DialContext,
		TLSHandshakeTimeout:   silenceTimeout,
		ResponseHeaderTimeout: silenceTimeout,
		IdleConnTimeout:       silenceTimeout,
		// An archive that is served with a Content-Encoding must not be decompressed on the way.
		DisableCompression: true,
	}
	return &Transport{base: base, limit: limit}
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if Offline() {
		return nil, ErrOffline
	}
	isHTTP := r.URL.Scheme == "http" || r.URL.Scheme == "https"
	if !isHTTP || r.URL.Host == "" {
		// A retry cannot help, and the base transport's error says what is wrong with the URL.
		return t.base.RoundTrip(r)
	}
	response, err := t.sendWithRetries(r)
	if err != nil {
		return nil, err
	}
	if t.exceedsLimit(response.ContentLength) {
		_ = response.Body.Close()
		return nil, t.tooLargeError()
	}
	response.Body = newResumingBody(t, r, response)
	return response, nil
}

func (t *Transport) exceedsLimit(size int64) bool { return t.limit > 0 && size > t.limit }

func (t *Transport) tooLargeError() error {
	return fmt.Errorf("it is larger than the limit of %d MiB", t.limit>>20)
}
