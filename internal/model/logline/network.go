package logline

import "strings"

var networkFailures = []string{
	// The name is not resolved.
	"no such host", "could not resolve", "name resolution", "name or service not known", "bad address",
	"could not translate host name", "unknownhost", "getaddrinfo", "server misbehaving", "unable to resolve host",
	"no servers could be reached",
	// The connection is not made.
	"dial tcp", "dial udp", "connection refused", "network is unreachable", "no route to host", "i/o timeout",
	"failed to connect to", "couldn't connect to server", "tls handshake timeout",
	// The API server cannot reach an aggregated API.
	"the server is currently unable to handle the request", "stale groupversion discovery",
}

var temporaryServerFailures = []string{
	"too many requests", "toomanyrequests", "request timeout", "internal server error", "bad gateway", "service unavailable",
	"gateway timeout", "gateway time-out", "connection reset", "broke off",
	"returned error: 429", "returned error: 5", // git
}

// IsNetworkFailure reports whether a message says that a host could not be reached.
func IsNetworkFailure(text string) bool {
	// A Kubernetes client that has no credentials tries localhost:8080. That fails with or without a network.
	return !strings.Contains(text, "localhost:8080") && containsAny(strings.ToLower(text), networkFailures...)
}

// Outage reports whether a message describes a network or server failure that may be temporary, so that a retry could
// succeed.
func Outage(text string) bool {
	return IsNetworkFailure(text) || containsAny(strings.ToLower(text), temporaryServerFailures...)
}
