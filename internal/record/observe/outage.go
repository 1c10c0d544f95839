package observe

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// outageDetector is a transport that notices when the API server is unreachable, however briefly. The watches would resume,
// but a hook's requests may have failed meanwhile, and requests in flight never reach the audit log. It has to be a
// transport because client-go retries without telling its caller.
type outageDetector struct {
	observer *Observer
	next     http.RoundTripper
}

func (d outageDetector) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := d.next.RoundTrip(r)
	// The requests for pods are enough to notice an outage. Other paths may be forwarded to a chart's own aggregated API
	// server, whose failures are the chart's fault.
	isForPods := strings.HasPrefix(r.URL.Path, "/api/v1/") && strings.HasSuffix(r.URL.Path, "/pods")
	if !isForPods || r.Context().Err() != nil {
		return response, err
	}
	if err != nil {
		d.observer.handleOutage(err)
	} else if response.StatusCode == http.StatusBadGateway || response.StatusCode == http.StatusServiceUnavailable {
		d.observer.handleOutage(fmt.Errorf("status %d", response.StatusCode))
	}
	return response, err
}

// handleOutage stops the recorder if we started the cluster, and the cluster is then replaced. On the user's own cluster,
// which has no audit log, the cleanup still needs the recorder, so each session only records the outage.
func (o *Observer) handleOutage(cause error) {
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

// outageGaps returns a blocking gap if the API server was unreachable during the session.
func (s *Session) outageGaps() []record.Gap {
	s.observer.mu.Lock()
	defer s.observer.mu.Unlock()
	if s.outage == nil {
		return nil
	}
	return []record.Gap{{Kind: record.GapCluster, Message: s.outage.Error(), Blocking: true}}
}
