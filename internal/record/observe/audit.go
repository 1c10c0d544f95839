package observe

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// entry is a request, with the object that it wrote where that is known.
type entry struct {
	record.Request
	uid types.UID
	// version is the object's after a write, where the log has the response.
	version string
	// session is set for a request by one of our own clients.
	session string
}

func (e *entry) resource() schema.GroupResource {
	return schema.GroupResource{Group: e.Group, Resource: e.Resource}
}

func (e *entry) isWrite() bool { return kube.IsWriteVerb(e.Verb) }

func (e *entry) succeeded() bool { return e.Code >= 200 && e.Code < 300 }

// body is the little that is needed of a request's or a response's object.
type body struct {
	Metadata struct {
		Name            string                  `json:"name"`
		ResourceVersion string                  `json:"resourceVersion"`
		GenerateName    string                  `json:"generateName"`
		UID             types.UID               `json:"uid"`
		OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
	} `json:"metadata"`
	// Details and Message are those of a Status.
	Details metav1.StatusDetails `json:"details"`
	Message string               `json:"message"`
	// DryRun is that of DeleteOptions.
	DryRun []string `json:"dryRun"`
}

// UnmarshalJSON takes what fits: a JSON patch is a list, and no less valid for it.
func (b *body) UnmarshalJSON(data []byte) error {
	type plain body
	_ = json.Unmarshal(data, (*plain)(b))
	return nil
}

// auditEvent is auditv1.Event without the bulk of its bodies.
type auditEvent struct {
	Stage      auditv1.Stage             `json:"stage"`
	RequestURI string                    `json:"requestURI"`
	Verb       string                    `json:"verb"`
	User       authenticationv1.UserInfo `json:"user"`
	UserAgent  string                    `json:"userAgent"`
	Object     auditv1.ObjectReference   `json:"objectRef"`
	Status     metav1.Status             `json:"responseStatus"`
	Request    body                      `json:"requestObject"`
	Response   body                      `json:"responseObject"`
	Received   time.Time                 `json:"requestReceivedTimestamp"`
	Notes      map[string]string         `json:"annotations"`
}

// markerNamespace doesn't exist. A request there shows how far the log has come.
const markerNamespace = "lifecycle-audit-marker"

// follow reads the audit log. Without it nothing can be trusted, so its end is the recorder's.
func (o *Observer) follow(log io.ReadCloser) {
	defer context.AfterFunc(o.ctx, func() { _ = log.Close() })()
	decoder := json.NewDecoder(log)
	for {
		var event auditEvent
		if err := decoder.Decode(&event); err != nil {
			o.cancel(fmt.Errorf("the audit log broke off: %w", err))
			_ = log.Close() // only read from
			return
		}
		// A watch is logged when it starts, and again when it ends.
		if event.Object.Resource != "" && (event.Verb == "watch") == (event.Stage == auditv1.StageResponseStarted) {
			o.audit(&event)
		}
	}
}

func (o *Observer) audit(event *auditEvent) {
	e, dryRun := event.entry()
	o.mu.Lock()
	defer o.mu.Unlock()
	if e.Namespace == markerNamespace {
		o.markers[e.Name] = e.At
		o.changed.fire()
		return
	}
	e.At = e.At.Add(o.skew)
	if e.Verb == "watch" && e.succeeded() && strings.Contains(e.By.Agent, "metadata-informers") {
		o.collected[e.resource()] = e.At
	}
	if !dryRun || !e.succeeded() {
		for s := range o.sessions {
			s.hear(e)
		}
	}
}

func (event *auditEvent) entry() (e *entry, dryRun bool) {
	e = &entry{Request: record.Request{
		At: event.Received, Verb: event.Verb, Code: int(event.Status.Code),
		Group: event.Object.APIGroup, Resource: event.Object.Resource, Subresource: event.Object.Subresource,
		Namespace: event.Object.Namespace, Name: event.Object.Name,
		By: record.Actor{User: event.User.Username, Agent: event.UserAgent},
	}}
	if uids := event.User.Extra["authentication.kubernetes.io/pod-uid"]; len(uids) > 0 {
		e.By.Pod = uids[0]
	}
	if _, isAccount := kube.ServiceAccountOfUser(e.By.User); !isAccount {
		e.claim(event.UserAgent)
	}
	var query url.Values
	if address, err := url.ParseRequestURI(event.RequestURI); err == nil {
		query = address.Query()
	}
	e.Selector, e.Fields = query.Get("labelSelector"), query.Get("fieldSelector")
	e.Admission = e.Code == http.StatusForbidden && event.Notes["authorization.k8s.io/decision"] == "allow"
	event.Response.Message = event.Status.Message
	e.complete(&event.Request, &event.Response)
	return e, query.Has("dryRun") || e.Verb == "delete" && len(event.Request.DryRun) > 0
}

// complete adds what only the bodies tell.
func (e *entry) complete(request, response *body) {
	if e.resource() == namespaces {
		e.Namespace = ""
	}
	if e.succeeded() {
		if e.Subresource == "" {
			e.uid = cmp.Or(response.Metadata.UID, response.Details.UID)
		}
		e.Name, e.version = cmp.Or(e.Name, response.Metadata.Name), response.Metadata.ResourceVersion
		return
	}
	e.Message = response.Message
	e.Name = cmp.Or(e.Name, request.Metadata.Name, request.Metadata.GenerateName)
	for _, owner := range request.Metadata.OwnerReferences {
		if owner.BlockOwnerDeletion != nil && *owner.BlockOwnerDeletion {
			group := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group
			e.Owners = append(e.Owners, record.Ref{Group: group, Kind: owner.Kind, Namespace: e.Namespace, Name: owner.Name})
		}
	}
}

// mark waits until the audit log has come as far as now, and returns the cluster's time of that.
func (o *Observer) mark(ctx context.Context) (at, answered time.Time, err error) {
	name := strings.ToLower(rand.Text())
	if _, err := o.typed.CoreV1().ConfigMaps(markerNamespace).Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return at, answered, fmt.Errorf("the API server did not answer as expected: %w", err)
	}
	answered = time.Now()
	err = o.until(ctx, &o.changed, func() bool {
		at = o.markers[name]
		delete(o.markers, name)
		return !at.IsZero()
	})
	return at, answered, err
}

// calibrate measures the cluster's clock, which in a virtual machine is not ours.
func (o *Observer) calibrate(ctx context.Context) error {
	if !o.audited {
		return nil
	}
	asked := time.Now()
	at, answered, err := o.mark(ctx)
	if err == nil && (at.Before(asked.Truncate(time.Microsecond)) || at.After(answered)) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.skew = asked.Add(answered.Sub(asked) / 2).Sub(at)
	}
	return err
}
