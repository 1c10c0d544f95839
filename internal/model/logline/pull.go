package logline

import (
	"strings"

	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// Outage reports whether a message tells of a network or a server that failed, and may not the next time.
func Outage(text string) bool {
	return Network(text) || prose.Mentions(strings.ToLower(text), "too many requests", "toomanyrequests", "request timeout", "internal server error",
		"bad gateway", "service unavailable", "gateway timeout", "gateway time-out", "connection reset", "broke off",
		"returned error: 429", "returned error: 5") // git's words
}

// PullFault is why an image could not be pulled.
type PullFault int

// Only NoSuchImage is known to be a chart's fault.
const (
	// PullMayPass is an outage, and whatever is not understood.
	PullMayPass PullFault = iota
	NoSuchImage
	LoginRefused
	OtherPlatform
)

// Pull reads a kubelet's message on a pull that failed.
func Pull(text string) PullFault {
	// The order matters: containerd says "repository does not exist" of a refused
	// login too, and ends with "not found" where an index lacks the platform.
	switch text = strings.ToLower(text); {
	case Outage(text):
		return PullMayPass
	case prose.Mentions(text, "no match for platform", "no match for current platform", "no matching manifest", "no image found in", "exec format error"):
		return OtherPlatform
	case prose.Mentions(text, "access denied", "authorization failed", "may require authorization", "failed to authorize", "authentication required",
		"no basic auth credentials", "401 unauthorized", "403 forbidden", " unauthorized:", " denied:"):
		return LoginRefused
	case prose.Mentions(text, "invalidimagename", ": not found", "manifest unknown", "manifest_unknown", "name unknown", "name_unknown"):
		return NoSuchImage
	}
	return PullMayPass
}
