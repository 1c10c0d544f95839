package observe

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// sentinel notices an API server that is away, however briefly. The watches
// would be resumed, but a hook's requests may have failed meanwhile, and those
// under way are never logged. It sits below client-go, which retries in silence.
type sentinel struct {
	observer *Observer
	next     http.RoundTripper
}

func (s sentinel) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(r)
	// One resource will do, and other paths may lead on to a chart's own server.
	if !strings.HasPrefix(r.URL.Path, "/api/v1/") || !strings.HasSuffix(r.URL.Path, "/pods") || r.Context().Err() != nil {
		return response, err
	}
	if err != nil {
		s.observer.missed(err)
	} else if response.StatusCode == http.StatusBadGateway || response.StatusCode == http.StatusServiceUnavailable {
		s.observer.missed(fmt.Errorf("status %d", response.StatusCode))
	}
	return response, err
}

// missed ends the recording of a throwaway cluster, which is then replaced. On
// someone's own, the recorder is still needed for the cleanup.
func (o *Observer) missed(cause error) {
	cause = fmt.Errorf("the API server stopped answering: %w", cause)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.audited {
		o.cancel(cause)
		return
	}
	for s := range o.sessions {
		s.outage = cause
	}
}

func (s *Session) outages() []record.Gap {
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	if s.outage == nil {
		return nil
	}
	return []record.Gap{{Kind: record.GapCluster, Message: s.outage.Error(), Blocking: true}}
}
