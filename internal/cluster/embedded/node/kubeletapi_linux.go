package node

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"
)

// onlyLogsMessage is the answer to any other call to a kubelet.
const onlyLogsMessage = "the embedded cluster's nodes serve only logs; use kind for exec, attach and port-forward"

// kubeletAPI returns the handler for the API server's calls to a kubelet. It serves only container logs.
func (n *Nodes) kubeletAPI() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", n.serveLog)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, onlyLogsMessage, http.StatusNotImplemented)
	})
	return mux
}

func (n *Nodes) serveLog(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	c := n.findContainer(r.PathValue("namespace"), r.PathValue("pod"), r.PathValue("container"))
	if c == nil {
		http.Error(w, fmt.Sprintf("pod %q does not exist", r.PathValue("pod")), http.StatusNotFound)
		return
	}
	log, file, err := c.openLog(query.Get("previous") == "true")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	if log == nil {
		return
	}
	defer func() { _ = file.Close() }()

	var out io.Writer = w
	if limit, err := strconv.Atoi(query.Get("limitBytes")); err == nil {
		out = &limitedWriter{w, limit}
	}
	flush := func() { _ = http.NewResponseController(w).Flush() }
	err = log.copyTo(r.Context(), out, flush, file, parseLogOptions(query))
	if err != nil && !errors.Is(err, errLimitReached) {
		// Break the connection. If the response ended normally, the client would take it for the whole log.
		panic(http.ErrAbortHandler)
	}
}

// parseLogOptions reads the parameters of a log request, which the API server has already validated.
func parseLogOptions(query url.Values) logOptions {
	options := logOptions{follow: query.Get("follow") == "true", timestamps: query.Get("timestamps") == "true", tail: -1}
	options.since, _ = time.Parse(time.RFC3339, query.Get("sinceTime"))
	if seconds, err := strconv.Atoi(query.Get("sinceSeconds")); err == nil {
		options.since = time.Now().Add(-time.Duration(seconds) * time.Second)
	}
	if lines, err := strconv.Atoi(query.Get("tailLines")); err == nil {
		options.tail = lines
	}
	return options
}

// findContainer returns the named container of a pod on any node, or nil.
func (n *Nodes) findContainer(namespace, pod, name string) *container {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, p := range n.pods {
		if p.Namespace != namespace || p.Name != pod {
			continue
		}
		for _, c := range p.containers() {
			if c.Name == name {
				return c
			}
		}
	}
	return nil
}

// openLog opens the log of the container's current or previous attempt, with a kubelet's errors if there is no such
// attempt. It returns nil and no error for a simulated attempt, which has no log.
func (c *container) openLog(previous bool) (*logFile, *os.File, error) {
	c.pod.state.mu.Lock()
	defer c.pod.state.mu.Unlock()
	id := c.status.ContainerID
	last := c.status.LastTerminationState.Terminated
	switch {
	case previous && last == nil:
		return nil, nil, fmt.Errorf("previous terminated container %q in pod %q not found", c.Name, c.pod.Name)
	case previous:
		id = last.ContainerID
	case id == "":
		reason := c.status.State.Waiting.Reason
		return nil, nil, fmt.Errorf("container %q in pod %q is waiting to start: %s", c.Name, c.pod.Name, reason)
	}
	log := c.logs[id]
	if log == nil {
		return nil, nil, nil
	}
	file, err := os.Open(log.path)
	return log, file, err
}

var errLimitReached = errors.New("limitBytes is reached")

// limitedWriter passes on a limited number of bytes, and then returns errLimitReached.
type limitedWriter struct {
	io.Writer
	left int
}

func (w *limitedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p[:min(len(p), w.left)])
	w.left -= n
	if w.left == 0 {
		return n, errLimitReached
	}
	return n, err
}
