package diagnose

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// DenialKind says why the API server answered a request with 403 Forbidden.
type DenialKind int

// The kinds of denials. The first four are for lack of a permission.
const (
	// NotAuthorized means that the authorizer refused the request itself.
	NotAuthorized DenialKind = iota
	// CannotBlockOwnerDeletion means that setting blockOwnerDeletion needs "update" on the owner's finalizers.
	CannotBlockOwnerDeletion
	// CannotSetOwner means that changing an object's ownerReferences needs "delete" on the object.
	CannotSetOwner
	// Escalation means that a role or a binding would grant permissions that the requester does not have.
	Escalation
	// OwnerKindUnmapped means that admission does not know the CRD of the object's owner yet. The denial stops once
	// admission has refreshed its list of kinds.
	OwnerKindUnmapped
	// OtherAdmission means that admission refused the request for a reason other than permissions, such as a quota.
	OtherAdmission
)

// BlockOwnerDeletionMessage is part of the API server's message for CannotBlockOwnerDeletion.
const BlockOwnerDeletionMessage = "cannot set blockOwnerDeletion if"

func kindOfDenial(r *record.Request) DenialKind {
	switch {
	case strings.Contains(r.Message, BlockOwnerDeletionMessage):
		return CannotBlockOwnerDeletion
	case strings.Contains(r.Message, "cannot set an ownerRef on a resource you can't delete"):
		return CannotSetOwner
	case strings.Contains(r.Message, "attempting to grant RBAC permissions not currently held"):
		return Escalation
	case kube.OwnerKindUnmapped(*r):
		return OwnerKindUnmapped
	case r.Admission:
		return OtherAdmission
	}
	return NotAuthorized
}

// Denial is a request that was answered with 403 Forbidden.
type Denial struct {
	*record.Request
	Kind DenialKind
	// Index is the position of the request among those given to Denials.
	Index int
	// Attempt is equal for all requests in which one requester asks for the same thing.
	Attempt Attempt
	// AllowedLater is set if a later request with the same Attempt was let through.
	AllowedLater bool
}

// Attempt identifies a requester together with the verb and the object of its request. Retries have the same Attempt.
type Attempt struct {
	requester, user                    string
	verb, group, resource, subresource string
	namespace, name                    string
}

// namespaceLookupWindow is the longest that kubectl takes, on a busy machine, from receiving a NotFound to getting the
// namespace. See isOptionalLookup.
const namespaceLookupWindow = 10 * time.Second

// Denials returns the denials among requests, which must be in order of time. It leaves out the denials that clients expect
// and ignore. requesterOf names the pod or workload behind a request, so that a denial counts as AllowedLater only if the
// same requester succeeds.
func Denials(requests []record.Request, requesterOf func(*record.Request) string) []Denial {
	if !slices.ContainsFunc(requests, func(r record.Request) bool { return r.Code == http.StatusForbidden }) {
		return nil
	}
	attemptOf := func(r *record.Request) Attempt {
		return Attempt{requesterOf(r), r.By.User, r.Verb, r.Group, r.Resource, r.Subresource, r.Namespace, kube.AuthorizedName(r)}
	}
	lastAllowed := map[Attempt]time.Time{}
	for i := range requests {
		if r := &requests[i]; r.Code != http.StatusUnauthorized && r.Code != http.StatusForbidden {
			lastAllowed[attemptOf(r)] = r.At
		}
	}
	var denials []Denial
	lastNotFound := map[record.Actor]time.Time{}
	for i := range requests {
		r := &requests[i]
		if r.Code == http.StatusNotFound {
			lastNotFound[r.By] = r.At
		}
		if r.Code != http.StatusForbidden {
			continue
		}
		attempt := attemptOf(r)
		if isOptionalLookup(r, lastNotFound[r.By]) || streamOpenedByFallback(r, attempt, lastAllowed) {
			continue
		}
		allowedLater := lastAllowed[attempt].After(r.At)
		denials = append(denials, Denial{Request: r, Kind: kindOfDenial(r), Index: i, Attempt: attempt, AllowedLater: allowedLater})
	}
	return denials
}

// isOptionalLookup reports whether r is a request whose denial does the client no harm. There are two: a review of the
// client's own permissions, and the "get" of a namespace that kubectl makes after a NotFound, only to improve its error
// message.
func isOptionalLookup(r *record.Request, lastNotFound time.Time) bool {
	getsNamespace := r.Verb == "get" && r.Resource == "namespaces" && r.Group == ""
	return strings.HasPrefix(r.Resource, "selfsubject") || getsNamespace && r.At.Sub(lastNotFound) < namespaceLookupWindow
}

// streamOpenedByFallback reports whether r is a denied "get" for an exec, an attach or a port-forward, which kubectl then
// retried successfully with the verb "create".
func streamOpenedByFallback(r *record.Request, attempt Attempt, lastAllowed map[Attempt]time.Time) bool {
	attempt.verb = "create"
	return r.Verb == "get" && kube.OpensPodStream(*r) && !lastAllowed[attempt].Before(r.At)
}
