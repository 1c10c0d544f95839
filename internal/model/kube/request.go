package kube

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

const serviceAccountUserPrefix = "system:serviceaccount:"

// ServiceAccountOfUser returns the ServiceAccount that a user name stands for, or false for any other user.
func ServiceAccountOfUser(user string) (record.Ref, bool) {
	rest, hasPrefix := strings.CutPrefix(user, serviceAccountUserPrefix)
	namespace, name, hasName := strings.Cut(rest, ":")
	return RefTo(ServiceAccount, namespace, name), hasPrefix && hasName
}

// UserNameOf returns the user name under which a ServiceAccount makes requests.
func UserNameOf(serviceAccount record.Ref) string {
	return serviceAccountUserPrefix + serviceAccount.Namespace + ":" + serviceAccount.Name
}

// IsWriteVerb reports whether a request with this verb changes anything.
func IsWriteVerb(verb string) bool { return verb != "get" && verb != "list" && verb != "watch" }

// AuthorizedName returns the object name that the authorizer sees in a request.
// It is empty when an object is created, because the name is then only in the request's body.
func AuthorizedName(r *record.Request) string {
	if r.Verb == "create" && r.Subresource == "" {
		return ""
	}
	return r.Name
}

// OwnerKindUnmapped reports whether a write was refused only because the CRD of the object's owner is new.
// The admission plugin for owner references learns of new CRDs every 30 s.
func OwnerKindUnmapped(r record.Request) bool {
	return strings.Contains(r.Message, "cannot find RESTMapping")
}

// OpensPodStream reports whether a request is an exec, an attach or a port-forward.
// kubectl first tries those with the verb "get", and falls back on "create".
func OpensPodStream(r record.Request) bool {
	return r.Group == "" && r.Resource == "pods" && slices.Contains([]string{"exec", "attach", "portforward"}, r.Subresource)
}
