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
	// maxRetries is how many times a failed request is repeated.
	maxRetries = 5
	// maxRetriesIfUnreachable replaces maxRetries when the connection fails or times out.
	maxRetriesIfUnreachable = 2
	// firstDelay is the wait before the first retry. It doubles with each further one.
	firstDelay = 250 * time.Millisecond
	// maxDelay is the longest Retry-After that is waited for. If a host asks for more, requests to it fail at once.
	maxDelay = time.Minute
)

// hostBackoff records a host's Retry-After header.
type hostBackoff struct {
	// until is the time before which the host wants no request.
	until time.Time
	// cause describes the response that had the header.
	cause error
}

// hostBackoffs maps a host name to its latest hostBackoff. All Transports of the process obey it.
var hostBackoffs sync.Map

// sendWithRetries sends a request until it gets a response that is not a temporary error, or the retries are used up.
func (t *Transport) sendWithRetries(r *http.Request) (*http.Response, error) {
	hasBody := r.Body != nil && r.Body != http.NoBody
	var delay time.Duration
	for attempt := 0; ; attempt++ {
		if err := waitBeforeSending(r, delay); err != nil {
			return nil, err
		}
		delay = firstDelay << attempt
		response, err := t.base.RoundTrip(r)
		switch {
		case err == nil && !isTemporaryStatus(response.StatusCode):
			return response, nil
		case err == nil:
			_ = response.Body.Close()
			err = fmt.Errorf("%s answers %d %s", r.URL.Host, response.StatusCode, http.StatusText(response.StatusCode))
			if until, ok := parseRetryAfter(response.Header); ok {
				hostBackoffs.Store(r.URL.Host, hostBackoff{until: until, cause: err})
				delay = min(delay, firstDelay)
			}
		case r.Context().Err() != nil:
			return nil, err
		case errors.As(err, &tls.RecordHeaderError{}):
			// Registry clients recognise by this error that a server speaks plain HTTP.
			return nil, err
		}
		if hasBody || attempt >= maxRetriesFor(err) {
			return nil, UnavailableError{err}
		}
	}
}

func isTemporaryStatus(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

// maxRetriesFor returns how many times a request that failed with err may be repeated.
func maxRetriesFor(err error) int {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return 0
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok && opErr.Op == "dial" {
		return maxRetriesIfUnreachable
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return maxRetriesIfUnreachable
	}
	return maxRetries
}

// parseRetryAfter returns the time on our clock that a Retry-After header names.
// The header is either a number of seconds, or a date on the server's clock.
func parseRetryAfter(header http.Header) (until time.Time, ok bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Now().Add(time.Duration(seconds) * time.Second), true
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return time.Time{}, false
	}
	if serverNow, err := http.ParseTime(header.Get("Date")); err == nil {
		until = time.Now().Add(until.Sub(serverNow))
	}
	return until, true
}

// waitBeforeSending waits for the delay, or longer if the request's host has asked for that with Retry-After.
func waitBeforeSending(r *http.Request, delay time.Duration) error {
	if stored, ok := hostBackoffs.Load(r.URL.Host); ok {
		backoff := stored.(hostBackoff)
		delay = max(delay, time.Until(backoff.until))
		if delay > maxDelay {
			until := backoff.until.UTC().Format(time.RFC3339)
			return UnavailableError{fmt.Errorf("%w, and asks not to be tried again before %s", backoff.cause, until)}
		}
	}
	select {
	case <-time.After(delay):
		return nil
	case <-r.Context().Done():
		return context.Cause(r.Context())
	}
}
