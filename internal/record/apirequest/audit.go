package apirequest

import (
	"net/http"
	"net/url"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// AuditEvent is an auditv1.Event that keeps only a small part of each body.
type AuditEvent struct {
	Stage       auditv1.Stage             `json:"stage"`
	RequestURI  string                    `json:"requestURI"`
	Verb        string                    `json:"verb"`
	User        authenticationv1.UserInfo `json:"user"`
	UserAgent   string                    `json:"userAgent"`
	Object      auditv1.ObjectReference   `json:"objectRef"`
	Status      metav1.Status             `json:"responseStatus"`
	Request     Body                      `json:"requestObject"`
	Response    Body                      `json:"responseObject"`
	Received    time.Time                 `json:"requestReceivedTimestamp"`
	Annotations map[string]string         `json:"annotations"`
}

// Counts reports whether the event should be counted as a request to a resource, so that each request is counted once. A
// watch is logged when it starts and again when it ends, and is counted when it starts. Any other request is counted when it
// ends.
func (event *AuditEvent) Counts() bool {
	isWatch := event.Verb == "watch"
	isStart := event.Stage == auditv1.StageResponseStarted
	return event.Object.Resource != "" && isWatch == isStart
}

// ToRequest returns the request that the event describes. Its time is on the cluster's clock.
func (event *AuditEvent) ToRequest() (request *Request, isDryRun bool) {
	request = &Request{Request: record.Request{
		At:          event.Received,
		By:          record.Actor{User: event.User.Username, Agent: event.UserAgent},
		Verb:        event.Verb,
		Group:       event.Object.APIGroup,
		Resource:    event.Object.Resource,
		Subresource: event.Object.Subresource,
		Namespace:   event.Object.Namespace,
		Name:        event.Object.Name,
		Code:        int(event.Status.Code),
	}}
	if uids := event.User.Extra["authentication.kubernetes.io/pod-uid"]; len(uids) > 0 {
		request.By.Pod = uids[0]
	}
	if _, isServiceAccount := kube.ServiceAccountOfUser(request.By.User); !isServiceAccount {
		request.IdentifyOwnClient(event.UserAgent)
	}
	var query url.Values
	if address, err := url.ParseRequestURI(event.RequestURI); err == nil {
		query = address.Query()
	}
	request.Selector = query.Get("labelSelector")
	request.Fields = query.Get("fieldSelector")
	wasAuthorized := event.Annotations["authorization.k8s.io/decision"] == "allow"
	request.Admission = request.Code == http.StatusForbidden && wasAuthorized
	event.Response.Message = event.Status.Message
	request.CompleteFromBodies(&event.Request, &event.Response)

	isDryRunDelete := request.Verb == "delete" && len(event.Request.DryRun) > 0
	return request, query.Has("dryRun") || isDryRunDelete
}
