package logline

import "strings"

// PullFault is the reason why an image could not be pulled.
type PullFault int

// The reasons. Only NoSuchImage is known to be the chart's fault.
const (
	// PullMayRecover means that a retry may succeed. It covers an outage, and any message that is not recognized.
	PullMayRecover PullFault = iota
	// NoSuchImage means that the image's name is invalid, or that the registry has no such image.
	NoSuchImage
	// LoginRefused means that the registry wants credentials, or refuses those that it was given.
	LoginRefused
	// OtherPlatform means that the image is not built for the node's operating system and architecture.
	OtherPlatform
)

var (
	otherPlatformPhrases = []string{
		"no match for platform", "no match for current platform", "no matching manifest", "no image found in", "exec format error",
	}
	loginRefusedPhrases = []string{
		"access denied", "authorization failed", "may require authorization", "failed to authorize", "authentication required",
		"no basic auth credentials", "401 unauthorized", "403 forbidden", " unauthorized:", " denied:",
	}
	noSuchImagePhrases = []string{
		"invalidimagename", ": not found", "manifest unknown", "manifest_unknown", "name unknown", "name_unknown",
	}
)

// PullFaultOf returns the reason in a kubelet's message about a pull that failed.
func PullFaultOf(message string) PullFault {
	text := strings.ToLower(message)
	// The order matters. containerd also says "repository does not exist" when a login is refused,
	// and ends with "not found" when an image index lacks the platform.
	switch {
	case Outage(text):
		return PullMayRecover
	case containsAny(text, otherPlatformPhrases...):
		return OtherPlatform
	case containsAny(text, loginRefusedPhrases...):
		return LoginRefused
	case containsAny(text, noSuchImagePhrases...):
		return NoSuchImage
	}
	return PullMayRecover
}
