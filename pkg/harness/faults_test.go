package harness

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/observe"
	"github.com/lifecycle/lifecycle/pkg/assert"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// flaky is a real cluster behind connections that a test can break.
type flaky struct {
	cluster.Cluster

	mu      sync.Mutex
	watches []io.Closer
	audit   io.Closer
	// answer, if it returns a status, answers a request in the API server's place.
	answer func(*http.Request) (status int, body string)
}

func (f *flaky) Config() *rest.Config {
	config := f.Cluster.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return flakyTransport{f, next} })
	return config
}

func (f *flaky) Audit(ctx context.Context) (io.ReadCloser, error) {
	log, err := f.Cluster.Audit(ctx)
	reader, writer := io.Pipe()
	go func() { _, _ = io.Copy(writer, log) }()
	f.audit = writer
	return reader, err
}

// drop ends every watch, and has later requests answered by answer.
func (f *flaky) drop(answer func(*http.Request) (int, string)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, watch := range f.watches {
		_ = watch.Close()
	}
	f.watches, f.answer = nil, answer
}

type flakyTransport struct {
	*flaky
	next http.RoundTripper
}

func isWatch(r *http.Request) bool { return r.URL.Query().Has("watch") }

func (f flakyTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	f.mu.Lock()
	status, body := f.answer(r)
	f.mu.Unlock()
	if status != 0 {
		return &http.Response{StatusCode: status, Request: r, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
	response, err := f.next.RoundTrip(r)
	if err == nil && isWatch(r) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.watches = append(f.watches, response.Body)
	}
	return response, err
}

func TestFaults(t *testing.T) {
	t.Parallel()
	h := started(t, Options{Cluster: "embedded"})
	healthy := func(*http.Request) (int, string) { return 0, "" }
	// runWith has a fault strike between the install and the uninstall.
	runWith := func(t *testing.T, name string, fault func(*flaky)) *record.Recording {
		t.Helper()
		s, done, err := h.takeTurn(t.Context(), true)
		must(t, err)
		f := &flaky{Cluster: s.cluster, answer: healthy}
		s.observer.Close()
		s.observer, err = observe.Start(t.Context(), f)
		must(t, err)
		done()
		p := plan(t, h, name)
		p.BeforeUninstall = func(context.Context, Live) error { fault(f); return nil }
		r, err := h.Run(t.Context(), p)
		must(t, err)
		return r
	}

	t.Run("a dropped watch is resumed", func(t *testing.T) {
		r := runWith(t, "recorder/secrets", func(f *flaky) { f.drop(healthy) })
		expect(t, r, assert.Fail, "leftover Secret/made")
	})
	t.Run("an expired watch is resumed, and mentioned", func(t *testing.T) {
		expired := map[string]bool{}
		r := runWith(t, "recorder/secrets", func(f *flaky) {
			f.drop(func(r *http.Request) (int, string) {
				if !isWatch(r) || expired[r.URL.Path] || r.UserAgent() != "lifecycle-recorder" {
					return 0, ""
				}
				expired[r.URL.Path] = true
				return http.StatusOK, `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}}`
			})
		})
		expectMention(t, expect(t, r, assert.Fail, "leftover Secret/made").Unchecked, "a watch expired")
	})
	t.Run("a delete hook's log cannot be read", func(t *testing.T) {
		r := runWith(t, "waits/plain", func(f *flaky) {
			f.drop(func(r *http.Request) (int, string) {
				if strings.HasSuffix(r.URL.Path, "/log") {
					return http.StatusNotFound, ""
				}
				return 0, ""
			})
		})
		expectMention(t, expect(t, r, assert.Inconclusive).Reasons, "log")
	})
	t.Run("discovery fails for a group", func(t *testing.T) {
		var gaps []string
		for _, gap := range runWith(t, "wreckage/wreck", func(*flaky) {}).Gaps {
			gaps = append(gaps, gap.Message)
		}
		expectMention(t, gaps, "nothing was watched in broken.example.com/v1")
	})
	t.Run("the audit log breaks off", func(t *testing.T) {
		r := runWith(t, "waits/plain", func(f *flaky) { _ = f.audit.Close() })
		expectMention(t, expect(t, r, assert.Inconclusive).Reasons, "the audit log broke off")
	})
	t.Run("the cluster dies, and the next scenario gets another", func(t *testing.T) {
		expect(t, runWith(t, "waits/plain", func(f *flaky) { must(t, f.Close()) }), assert.Inconclusive)
		expect(t, run(t, h, "waits/plain"), assert.Pass)
	})
}
