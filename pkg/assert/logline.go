package assert

import (
	"regexp"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/errline"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// networkError reports whether a message tells of a host that could not be reached.
func networkError(text string) bool {
	// That address is where a client without credentials turns, on any cluster.
	return !strings.Contains(text, "localhost:8080") && containsAny(strings.ToLower(text),
		"dial tcp", "dial udp", "no such host", "could not resolve", "connection refused", "network is unreachable", "no route to host",
		"i/o timeout", "name resolution", "name or service not known", "bad address", "could not translate host name", "unknownhost",
		"getaddrinfo", "failed to connect to", "couldn't connect to server", "tls handshake timeout", "server misbehaving",
		"unable to resolve host", "no servers could be reached", "the server is currently unable to handle the request", "stale groupversion discovery")
}

// lineTime falls back on the container's times for a line without one.
func lineTime(c *record.Container, line record.Line) time.Time {
	switch {
	case !line.At.IsZero():
		return line.At
	case !c.Finished.IsZero():
		return c.Finished
	}
	return c.Started
}

// lastWords returns the number, from 1, of the line that best explains a failed
// container: its last error, or else its last line. It is 0 for an empty log.
func lastWords(c *record.Container) int {
	last := 0
	for i := len(c.Log) - 1; i >= 0; i-- {
		if errline.Is(c.Log[i].Text) {
			return i + 1
		}
		if last == 0 && c.Log[i].Cut == 0 && strings.TrimSpace(c.Log[i].Text) != "" {
			last = i + 1
		}
	}
	return last
}

var (
	klogHeader = regexp.MustCompile(`^[IWEF]\d{4} [\d:.]+ +\d+ \S+\] `)
	klogFields = regexp.MustCompile(`^"([^"]*)" .*?\berr="((?:[^"\\]|\\.)*)"`)
)

// gist is a line of a log without klog's header and incidental fields.
func gist(line string) string {
	line = klogHeader.ReplaceAllString(line, "")
	if m := klogFields.FindStringSubmatch(line); m != nil {
		line = m[1] + ": " + strings.ReplaceAll(m[2], `\"`, `"`)
	}
	return brief(line)
}
