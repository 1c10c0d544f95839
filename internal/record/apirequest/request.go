// Package apirequest describes requests to the API server, from its audit log or from their HTTP bodies.
package apirequest

import (
	"cmp"
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Request is a request to the API server, with what is known about the object that it wrote.
type Request struct {
	record.Request
	// UID is that of the object. It is empty if the response is not known, as for a Secret in the audit log.
	UID types.UID
	// ResourceVersion is the object's resourceVersion after a write. It is empty whenever the response is not known.
	ResourceVersion string
	// SessionID is set if one of our own clients made the request.
	SessionID string
}

// GroupResource returns the resource that the request is for.
func (r *Request) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.Group, Resource: r.Resource}
}

// IsWrite reports whether the request creates, changes or deletes.
func (r *Request) IsWrite() bool { return kube.IsWriteVerb(r.Verb) }

// Succeeded reports whether the response had a status of 2xx.
func (r *Request) Succeeded() bool { return r.Code >= 200 && r.Code < 300 }

// UserAgent returns the user agent by which IdentifyOwnClient recognises a client of a session.
func UserAgent(sessionID string, actor record.Actor) string {
	return strings.Join([]string{"lifecycle", sessionID, string(actor.Party), actor.User, actor.Release}, "/")
}

// IdentifyOwnClient sets the session and the actor if the request is from one of our own clients.
// Those all have the same credentials, so only their user agent tells them apart.
func (r *Request) IdentifyOwnClient(agent string) {
	parts := strings.SplitN(agent, "/", 5)
	if len(parts) == 5 && parts[0] == "lifecycle" {
		r.SessionID = parts[1]
		r.By = record.Actor{Party: record.Party(parts[2]), User: parts[3], Release: parts[4]}
	}
}

// Body holds the few fields that are needed from the body of a request or a response.
type Body struct {
	Metadata struct {
		Name            string                  `json:"name"`
		ResourceVersion string                  `json:"resourceVersion"`
		GenerateName    string                  `json:"generateName"`
		UID             types.UID               `json:"uid"`
		OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
	} `json:"metadata"`
	// Details and Message are set if the body is a Status.
	Details metav1.StatusDetails `json:"details"`
	Message string               `json:"message"`
	// DryRun may be set if the body is a DeleteOptions.
	DryRun []string `json:"dryRun"`
}

// UnmarshalJSON decodes the fields that match and never fails, because a valid body may be a list, as a JSON patch is.
func (b *Body) UnmarshalJSON(data []byte) error {
	type withoutMethods Body
	_ = json.Unmarshal(data, (*withoutMethods)(b))
	return nil
}

// CompleteFromBodies adds what only the bodies of the request and its response show.
func (r *Request) CompleteFromBodies(request, response *Body) {
	if r.Group == "" && r.Resource == "namespaces" {
		r.Namespace = "" // the API server gives a Namespace itself as its namespace
	}
	if r.Succeeded() {
		if r.Subresource == "" {
			r.UID = cmp.Or(response.Metadata.UID, response.Details.UID)
		}
		r.Name = cmp.Or(r.Name, response.Metadata.Name)
		r.ResourceVersion = response.Metadata.ResourceVersion
		return
	}
	r.Message = response.Message
	r.Name = cmp.Or(r.Name, request.Metadata.Name, request.Metadata.GenerateName)
	for _, owner := range request.Metadata.OwnerReferences {
		if owner.BlockOwnerDeletion != nil && *owner.BlockOwnerDeletion {
			group := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group
			r.Owners = append(r.Owners, record.Ref{Group: group, Kind: owner.Kind, Namespace: r.Namespace, Name: owner.Name})
		}
	}
}
