package run

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/pool"
	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/record/observe"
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
	// loses, if set, tells the lines of the audit log that never arrive.
	loses atomic.Pointer[func(line string) bool]
}

func healthy(*http.Request) (int, string) { return 0, "" }

// makeFlaky gives a runner a new recorder, whose connections a test can break.
func makeFlaky(t *testing.T, h *Runner) *flaky {
	t.Helper()
	h.pool.SetMaxClusters(1)
	lease, err := h.pool.Acquire(t.Context(), pool.WholeCluster)
	must(t, err)
	defer lease.Release()
	s := lease.Cluster()
	f := &flaky{Cluster: s.Cluster, answer: healthy}
	s.observer.Close()
	s.observer, err = observe.Start(t.Context(), f)
	must(t, err)
	return f
}

func (f *flaky) Config() *rest.Config {
	config := f.Cluster.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return flakyTransport{f, next} })
	return config
}

func (f *flaky) Audit(ctx context.Context) (io.ReadCloser, error) {
	log, err := f.Cluster.Audit(ctx)
	if err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	go func() {
		for lines := bufio.NewReader(log); ; {
			line, err := lines.ReadString('\n')
			if loses := f.loses.Load(); err == nil && (loses == nil || !(*loses)(line)) {
				_, err = io.WriteString(writer, line)
			}
			if err != nil {
				return
			}
		}
	}()
	f.audit = writer
	return reader, nil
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

// goAway is an API server that is back as soon as the recorder has missed it.
func (f *flaky) goAway() {
	missed, away := make(chan struct{}), true
	f.drop(func(r *http.Request) (int, string) {
		if !away || r.URL.Path != "/api/v1/pods" {
			return 0, ""
		}
		away = false
		close(missed)
		return hangsUp, ""
	})
	<-missed
}

type flakyTransport struct {
	*flaky
	next http.RoundTripper
}

// hangsUp is the status of an answer that never comes.
const hangsUp = -1

func isWatch(r *http.Request) bool { return r.URL.Query().Has("watch") }

func (f flakyTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	f.mu.Lock()
	status, body := f.answer(r)
	f.mu.Unlock()
	if status == hangsUp {
		return nil, io.ErrUnexpectedEOF
	}
	if status != 0 {
		header := http.Header{"Content-Type": {"application/json"}}
		return &http.Response{StatusCode: status, Request: r, Header: header, Body: io.NopCloser(strings.NewReader(body))}, nil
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
	h := started(t, embedded)
	// runWith has a fault strike between the install and the uninstall.
	runWith := func(t *testing.T, name string, fault func(*flaky)) *record.Recording {
		t.Helper()
		f := makeFlaky(t, h)
		p := planCase(t, h, name)
		p.BeforeUninstall = func(context.Context, plan.Live) error { fault(f); return nil }
		r, err := h.Run(t.Context(), p)
		must(t, err)
		return r
	}

	t.Run("a dropped watch is resumed", func(t *testing.T) {
		r := runWith(t, "recorder/secrets", func(f *flaky) { f.drop(healthy) })
		expect(t, r, judge.Fail, "leftover Secret/made")
	})
	t.Run("an expired watch is resumed, and mentioned", func(t *testing.T) {
		expired := map[string]bool{}
		r := runWith(t, "recorder/secrets", func(f *flaky) {
			f.drop(func(r *http.Request) (int, string) {
				if !isWatch(r) || expired[r.URL.Path] || r.UserAgent() != "lifecycle-recorder" {
					return 0, ""
				}
				expired[r.URL.Path] = true
				return http.StatusOK,
					`{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}}`
			})
		})
		expectMention(t, expect(t, r, judge.Fail, "leftover Secret/made").Unchecked, "a watch expired")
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
		expectMention(t, expect(t, r, judge.Inconclusive).Reasons, "log")
	})
	t.Run("discovery fails for a group", func(t *testing.T) {
		var gaps []string
		for _, gap := range runWith(t, "wreckage/wreck", func(*flaky) {}).Gaps {
			gaps = append(gaps, gap.Message)
		}
		expectMention(t, gaps, "nothing was watched in broken.example.com/v1")
	})
	t.Run("the audit log has a gap", func(t *testing.T) {
		// Without its entry, the Secret would be nobody's, and the run would pass.
		r := runWith(t, "recorder/secrets", func(f *flaky) {
			f.loses.Store(new(func(line string) bool {
				return strings.Contains(line, `"verb":"create"`) && strings.Contains(line, `"name":"made"`)
			}))
		})
		expectMention(t, expect(t, r, judge.Inconclusive).Reasons, "does not say who created Secret/made")
	})
	t.Run("the API server is away for a moment", func(t *testing.T) {
		r := runWith(t, "waits/plain", (*flaky).goAway)
		expectMention(t, expect(t, r, judge.Inconclusive).Reasons, "the API server stopped answering")
	})
	t.Run("the audit log breaks off", func(t *testing.T) {
		r := runWith(t, "waits/plain", func(f *flaky) { _ = f.audit.Close() })
		expectMention(t, expect(t, r, judge.Inconclusive).Reasons, "the audit log broke off")
	})
	t.Run("the cluster dies, and the next scenario gets another", func(t *testing.T) {
		expect(t, runWith(t, "waits/plain", func(f *flaky) { must(t, f.Close()) }), judge.Inconclusive)
		expect(t, run(t, h, "waits/plain"), judge.Pass)
	})
}
