package logline

import (
	"strings"

	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// Network reports whether a message tells of a host that could not be reached.
func Network(text string) bool {
	// That address is where a client without credentials turns, on any cluster.
	return !strings.Contains(text, "localhost:8080") && prose.Mentions(strings.ToLower(text),
		"dial tcp", "dial udp", "no such host", "could not resolve", "connection refused", "network is unreachable", "no route to host",
		"i/o timeout", "name resolution", "name or service not known", "bad address", "could not translate host name", "unknownhost",
		"getaddrinfo", "failed to connect to", "couldn't connect to server", "tls handshake timeout", "server misbehaving",
		"unable to resolve host", "no servers could be reached", "the server is currently unable to handle the request", "stale groupversion discovery")
}
