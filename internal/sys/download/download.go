// Package download makes HTTP requests outlast a shaky network and a busy
// server, and tells their faults from an answer.
package download

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	// retries follow after firstPause, then twice that, and so on.
	retries    = 5
	firstPause = 250 * time.Millisecond
	// silentRetries are those for a host that is not there, or that has let a timeout pass.
	silentRetries = 2
	// longestPause is the most that a Retry-After is waited for. Past it, the host is left alone.
	longestPause = time.Minute
	// silence is how long a server may send nothing.
	silence = 45 * time.Second
)

// UnavailableError is a fault of the network, the server or this machine, and not of what was asked for.
type UnavailableError struct{ Cause error }

func (e UnavailableError) Error() string { return e.Cause.Error() }
func (e UnavailableError) Unwrap() error { return e.Cause }

// IsUnavailable reports whether an error holds an UnavailableError.
func IsUnavailable(err error) bool { return errors.As(err, &UnavailableError{}) }

// Transport is an http.RoundTripper for requests without a body. Where it gives
// up, the error is an UnavailableError, also for a status of 408, 429 or 5xx.
type Transport struct {
	base http.RoundTripper
	// limit is the most bytes that an answer may have, or 0.
	limit int64
}

// NewTransport returns a Transport that refuses an answer of more than limit
// bytes, unless that is 0. The configuration may be nil.
func NewTransport(config *tls.Config, limit int64) *Transport {
	return &Transport{limit: limit, base: &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true,
		DialContext:         (&net.Dialer{Timeout: silence}).DialContext,
		TLSHandshakeTimeout: silence, ResponseHeaderTimeout: silence, IdleConnTimeout: silence,
		// An archive that is served with a Content-Encoding must arrive as it is.
		DisableCompression: true,
	}}
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Host == "" || r.URL.Scheme != "http" && r.URL.Scheme != "https" {
		return t.base.RoundTrip(r) // which says what is wrong with it
	}
	response, err := t.send(r)
	if err != nil {
		return nil, err
	}
	if t.limit > 0 && response.ContentLength > t.limit {
		_ = response.Body.Close()
		return nil, t.tooLarge()
	}
	response.Body = newBody(t, r, response)
	return response, nil
}

func (t *Transport) tooLarge() error {
	return fmt.Errorf("it is larger than the limit of %d MiB", t.limit>>20)
}

// hold is a host's wish not to be asked again before a time.
type hold struct {
	until  time.Time
	status string
}

// holds has a hold for each host. All requests of the process keep to it.
var holds sync.Map

func (t *Transport) send(r *http.Request) (*http.Response, error) {
	var pause time.Duration
	for attempt := 0; ; attempt++ {
		if err := awaitTurn(r, pause); err != nil {
			return nil, err
		}
		pause = firstPause << attempt
		response, err := t.base.RoundTrip(r)
		switch {
		case err == nil && !passing(response.StatusCode):
			return response, nil
		case err == nil:
			_ = response.Body.Close()
			err = fmt.Errorf("%s answers %d %s", r.URL.Host, response.StatusCode, http.StatusText(response.StatusCode))
			if until, asked := retryAfter(response.Header); asked {
				holds.Store(r.URL.Host, hold{until, err.Error()})
				pause = min(pause, firstPause)
			}
		case r.Context().Err() != nil, errors.As(err, &tls.RecordHeaderError{}):
			return nil, err // the second is how clients learn that a server has no TLS
		}
		if attempt >= retriesFor(err) || r.Body != nil && r.Body != http.NoBody {
			return nil, UnavailableError{err}
		}
	}
}

func passing(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

func retriesFor(err error) int {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return 0
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return silentRetries
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return silentRetries
	}
	return retries
}

// retryAfter reads the header's two forms: seconds, and a date on the server's clock.
func retryAfter(header http.Header) (until time.Time, ok bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Now().Add(time.Duration(seconds) * time.Second), true
	}
	until, err := http.ParseTime(value)
	if now, undated := http.ParseTime(header.Get("Date")); err == nil && undated == nil {
		until = time.Now().Add(until.Sub(now))
	}
	return until, err == nil
}

// awaitTurn pauses, for longer if the host has asked for that.
func awaitTurn(r *http.Request, pause time.Duration) error {
	if found, ok := holds.Load(r.URL.Host); ok {
		h := found.(hold)
		if pause = max(pause, time.Until(h.until)); pause > longestPause {
			return UnavailableError{fmt.Errorf("%s, and asks not to be tried again before %s", h.status, h.until.UTC().Format(time.RFC3339))}
		}
	}
	select {
	case <-time.After(pause):
		return nil
	case <-r.Context().Done():
		return context.Cause(r.Context())
	}
}
