package download

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func status(code int, retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(code)
	}
}

func text(content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) }
}

func breakOff(content string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if content != "" {
			text(content)(w, r)
			w.(http.Flusher).Flush()
		}
		panic(http.ErrAbortHandler)
	}
}

func get(address string) (string, error) {
	response, err := (&http.Client{Transport: NewTransport(nil, 1<<20)}).Get(address)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(content)), err
}

func TestTransport(t *testing.T) {
	dated := func(w http.ResponseWriter, r *http.Request) {
		past := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC) // its clock is not ours
		w.Header().Set("Date", past.Format(http.TimeFormat))
		status(503, past.Add(time.Second).Format(http.TimeFormat))(w, r)
	}
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<16))
		}
	}
	announced := func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "2000000") }
	type answers = []http.HandlerFunc
	for name, test := range map[string]struct {
		// The last answer is repeated.
		answers     answers
		want        string
		unavailable bool
		requests    int32
		least       time.Duration
	}{
		"an answer": {
			answers: answers{status(404, "")},
			want:    "404 ", requests: 1,
		},
		"a short outage": {
			answers: answers{status(502, ""), breakOff(""), text("chart")},
			want:    "200 chart", requests: 3,
		},
		"Retry-After in seconds": {
			answers: answers{status(429, "1"), text("chart")},
			want:    "200 chart", requests: 2, least: time.Second,
		},
		"Retry-After as a date": {
			answers: answers{dated, text("chart")},
			want:    "200 chart", requests: 2, least: time.Second,
		},
		"a long outage": {
			answers: answers{status(503, "0")},
			want:    "answers 503 Service Unavailable", unavailable: true, requests: 1 + maxRetries,
		},
		"a body that breaks off": {
			answers: answers{breakOff("ch"), breakOff("c"), text("chart")},
			want:    "200 chart", requests: 3,
		},
		"one that always does": {
			answers: answers{breakOff("ch")},
			want:    "broke off", unavailable: true, requests: 1 + maxRetries,
		},
		"one that changes": {
			answers: answers{breakOff("ch"), text("other")},
			want:    "broke off", unavailable: true, requests: 2,
		},
		"one that never ends": {
			answers: answers{endless},
			want:    "larger than the limit of 1 MiB", requests: 1,
		},
		"one that says it is big": {
			answers: answers{announced},
			want:    "larger than the limit of 1 MiB", requests: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				test.answers[min(int(requests.Add(1)), len(test.answers))-1](w, r)
			}))
			defer server.Close()
			began := time.Now()
			got, err := get(server.URL)
			if err != nil {
				got = err.Error()
			}
			took := time.Since(began)
			rightResult := strings.Contains(got, test.want) && IsUnavailable(err) == test.unavailable
			if !rightResult || requests.Load() != test.requests || took < test.least {
				t.Errorf("got %.200q (unavailable: %v) after %d requests in %s", got, IsUnavailable(err), requests.Load(), took)
			}
		})
	}
}

func TestAHostThatAsksForLongIsLeftAlone(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		status(429, "3600")(w, r)
	}))
	defer server.Close()
	defer hostBackoffs.Clear() // a later server may get the port
	for range 2 {
		_, err := get(server.URL)
		if !IsUnavailable(err) || !strings.Contains(err.Error(), "not to be tried again before") || requests.Load() != 1 {
			t.Errorf("got %v after %d requests", err, requests.Load())
		}
	}
}
