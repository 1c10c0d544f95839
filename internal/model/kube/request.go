package kube

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

const accountPrefix = "system:serviceaccount:"

// Account returns the ServiceAccount that a user name stands for.
func ServiceAccountOfUser(user string) (account record.Ref, ok bool) {
	rest, isAccount := strings.CutPrefix(user, accountPrefix)
	namespace, name, both := strings.Cut(rest, ":")
	return RefTo(ServiceAccount, namespace, name), isAccount && both
}

// User is the inverse of Account.
func UserNameOf(account record.Ref) string {
	return accountPrefix + account.Namespace + ":" + account.Name
}

// Writes reports whether a verb changes anything.
func IsWriteVerb(verb string) bool { return verb != "get" && verb != "list" && verb != "watch" }

// Unmapped reports whether a write was refused only because its owner's CRD is
// new. Owner-reference admission learns of those every 30 s.
func OwnerKindUnmapped(r record.Request) bool {
	return strings.Contains(r.Message, "cannot find RESTMapping")
}

// Streams reports whether a request opens a stream to a pod. kubectl tries that
// with a "get" first, and falls back on a "create".
func OpensPodStream(r record.Request) bool {
	return r.Group == "" && r.Resource == "pods" && slices.Contains([]string{"exec", "attach", "portforward"}, r.Subresource)
}
