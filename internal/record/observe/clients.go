package observe

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/lifecycle/lifecycle/internal/cluster/proxy"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Config returns credentials whose requests count as an actor's in this session.
// Its User is record.UserInstaller or record.UserHarness.
func (s *Session) Config(as record.Actor) *rest.Config {
	config := rest.CopyConfig(s.observer.config)
	config.UserAgent = strings.Join([]string{"lifecycle", s.id, string(as.Party), as.User, as.Release}, "/")
	if !s.observer.audited {
		config.ContentType = "application/json"
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &witness{s, config.UserAgent, next} })
	}
	return config
}

// claim recognises our own clients, which share one user, by their user agent.
func (e *entry) claim(agent string) {
	if parts := strings.SplitN(agent, "/", 5); len(parts) == 5 && parts[0] == "lifecycle" {
		e.session = parts[1]
		e.By = record.Actor{Party: record.Party(parts[2]), User: parts[3], Release: parts[4]}
	}
}

// witness stands in for the audit log, for the writes of our own clients.
type witness struct {
	session *Session
	agent   string
	next    http.RoundTripper
}

// writeTimeout bounds a write that its caller no longer waits for.
const writeTimeout = 30 * time.Second

func (w *witness) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodGet {
		response, err := w.next.RoundTrip(r)
		if err == nil {
			w.session.ledger.setClock(response)
		}
		return response, err
	}
	info, err := proxy.Describe(r)
	if err != nil {
		return nil, err
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	// A write that is given up may still succeed, and would never be cleaned up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), writeTimeout)
	defer cancel()
	r = r.Clone(ctx)
	r.Header.Set("Accept", "application/json")

	e := &entry{Request: record.Request{
		At: time.Now(), Verb: info.Verb, Group: info.APIGroup, Resource: info.Resource,
		Subresource: info.Subresource, Namespace: info.Namespace, Name: info.Name,
	}}
	answered, err := w.session.ledger.ask(r, e)
	if err != nil {
		return nil, err
	}
	response, err := w.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(response.Body)
	_ = response.Body.Close() // read to its end
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(data))

	var answer body
	_ = json.Unmarshal(data, &answer) // what isn't JSON tells nothing more
	e.Code = response.StatusCode
	e.claim(w.agent)
	e.complete(&body{}, &answer)
	answered()
	w.session.observer.mu.Lock()
	defer w.session.observer.mu.Unlock()
	w.session.hear(e)
	return response, nil
}
