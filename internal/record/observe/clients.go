package observe

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/internal/record/apirequest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Config returns a client configuration whose requests this session attributes to an actor.
// The actor's User is record.UserInstaller or record.UserHarness.
func (s *Session) Config(as record.Actor) *rest.Config {
	config := rest.CopyConfig(s.observer.config)
	config.UserAgent = apirequest.UserAgent(s.id, as)
	if !s.observer.audited {
		config.ContentType = "application/json"
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return &writeRecorder{session: s, userAgent: config.UserAgent, next: next}
		})
	}
	return config
}

// writeRecorder is a transport that records the writes of our own clients on a cluster without an audit log.
type writeRecorder struct {
	session   *Session
	userAgent string
	next      http.RoundTripper
}

// writeTimeout bounds a write, which goes on even if its caller no longer waits for it.
const writeTimeout = 30 * time.Second

func (w *writeRecorder) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		return w.sendWrite(r)
	}
	response, err := w.next.RoundTrip(r)
	if err == nil {
		w.session.ledger.updateClockSkew(response)
	}
	return response, err
}

func (w *writeRecorder) sendWrite(r *http.Request) (*http.Response, error) {
	info, err := proxy.ParseRequest(r)
	if err != nil {
		return nil, err
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	// A write that is canceled may still succeed. We would not learn of its object, and would never clean it up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), writeTimeout)
	defer cancel()
	r = r.Clone(ctx)
	r.Header.Set("Accept", "application/json")

	request := &apirequest.Request{Request: record.Request{
		At:          time.Now(),
		Verb:        info.Verb,
		Group:       info.APIGroup,
		Resource:    info.Resource,
		Subresource: info.Subresource,
		Namespace:   info.Namespace,
		Name:        info.Name,
	}}
	noteResponse, err := w.session.ledger.noteRequest(r, request)
	if err != nil {
		return nil, err
	}
	response, err := w.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	data, err := peekBody(&response.Body)
	if err != nil {
		return nil, err
	}

	var responseBody apirequest.Body
	_ = json.Unmarshal(data, &responseBody) // a body that is not JSON adds nothing
	request.Code = response.StatusCode
	request.IdentifyOwnClient(w.userAgent)
	request.CompleteFromBodies(&apirequest.Body{}, &responseBody)
	noteResponse()
	w.session.observer.mu.Lock()
	defer w.session.observer.mu.Unlock()
	w.session.handleRequest(request)
	return response, nil
}

// peekBody reads an HTTP body to its end, and replaces it with one that can be read again.
func peekBody(body *io.ReadCloser) ([]byte, error) {
	data, err := io.ReadAll(*body)
	_ = (*body).Close() // it was only read from
	*body = io.NopCloser(bytes.NewReader(data))
	return data, err
}
