package observe

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lifecycle/lifecycle/internal/record/apirequest"
)

// markerNamespace is a namespace that does not exist. The recorder sends a request there as a marker:
// once the audit log shows that request, it has shown all earlier ones.
const markerNamespace = "lifecycle-audit-marker"

// followAuditLog reads the audit log. If the log ends, the recorder fails, since it could no longer be trusted.
func (o *Observer) followAuditLog(log io.ReadCloser) {
	defer context.AfterFunc(o.ctx, func() { _ = log.Close() })()
	decoder := json.NewDecoder(log)
	for {
		var event apirequest.AuditEvent
		if err := decoder.Decode(&event); err != nil {
			o.cancel(fmt.Errorf("the audit log broke off: %w", err))
			_ = log.Close() // it was only read from
			return
		}
		if event.Counts() {
			o.handleAuditEvent(&event)
		}
	}
}

func (o *Observer) handleAuditEvent(event *apirequest.AuditEvent) {
	request, isDryRun := event.ToRequest()
	o.mu.Lock()
	defer o.mu.Unlock()
	if request.Namespace == markerNamespace {
		o.markers[request.Name] = request.At
		o.changed.notify()
		return
	}
	request.At = request.At.Add(o.clockSkew)
	isFromGarbageCollector := strings.Contains(request.By.Agent, "metadata-informers")
	if request.Verb == "watch" && request.Succeeded() && isFromGarbageCollector {
		o.garbageCollectorWatches[request.GroupResource()] = request.At
	}
	if isDryRun && request.Succeeded() {
		return // it changed nothing
	}
	for s := range o.sessions {
		s.handleRequest(request)
	}
}

// waitForAuditLog sends a marker request and waits until the audit log shows it. It returns when
// the request arrived on the cluster's clock, and when its response came back on ours.
func (o *Observer) waitForAuditLog(ctx context.Context) (arrived, answered time.Time, err error) {
	name := strings.ToLower(rand.Text())
	_, err = o.typed.CoreV1().ConfigMaps(markerNamespace).Get(ctx, name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return time.Time{}, time.Time{}, fmt.Errorf("the API server did not answer as expected: %w", err)
	}
	answered = time.Now()
	err = o.waitUntil(ctx, &o.changed, func() bool {
		arrived = o.markers[name]
		delete(o.markers, name)
		return !arrived.IsZero()
	})
	return arrived, answered, err
}

// measureClockSkew compares the cluster's clock with ours. They differ when the cluster runs in a virtual machine.
func (o *Observer) measureClockSkew(ctx context.Context) error {
	if !o.audited {
		return nil
	}
	sent := time.Now()
	arrived, answered, err := o.waitForAuditLog(ctx)
	if err != nil {
		return err
	}
	if arrived.Before(sent.Truncate(time.Microsecond)) || arrived.After(answered) {
		midpoint := sent.Add(answered.Sub(sent) / 2)
		o.mu.Lock()
		defer o.mu.Unlock()
		o.clockSkew = midpoint.Sub(arrived)
	}
	return nil
}
