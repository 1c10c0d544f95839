package node

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"
)

// api is the part of a kubelet's API that the nodes have.
func (n *Nodes) api() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", n.serveLog)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the embedded cluster's nodes serve only logs; use kind for exec, attach and port-forward", http.StatusNotImplemented)
	})
	return mux
}

func (n *Nodes) serveLog(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	c := n.container(r.PathValue("namespace"), r.PathValue("pod"), r.PathValue("container"))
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

	// The API server has checked the parameters.
	o := logOptions{follow: query.Get("follow") == "true", timestamps: query.Get("timestamps") == "true", tail: -1}
	o.since, _ = time.Parse(time.RFC3339, query.Get("sinceTime"))
	if seconds, err := strconv.Atoi(query.Get("sinceSeconds")); err == nil {
		o.since = time.Now().Add(-time.Duration(seconds) * time.Second)
	}
	if lines, err := strconv.Atoi(query.Get("tailLines")); err == nil {
		o.tail = lines
	}
	var out io.Writer = w
	if limit, err := strconv.Atoi(query.Get("limitBytes")); err == nil {
		out = &limitedWriter{w, limit}
	}
	flush := func() { _ = http.NewResponseController(w).Flush() }
	if err := log.copyTo(r.Context(), out, flush, file, o); err != nil && !errors.Is(err, errLimit) {
		// A clean end would pass for the whole log.
		panic(http.ErrAbortHandler)
	}
}

func (n *Nodes) container(namespace, pod, name string) *container {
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

// openLog picks the attempt that a kubelet would. A simulated one has no log.
func (c *container) openLog(previous bool) (*logFile, *os.File, error) {
	c.pod.state.mu.Lock()
	defer c.pod.state.mu.Unlock()
	id := c.status.ContainerID
	switch last := c.status.LastTerminationState.Terminated; {
	case previous && last == nil:
		return nil, nil, fmt.Errorf("previous terminated container %q in pod %q not found", c.Name, c.pod.Name)
	case previous:
		id = last.ContainerID
	case id == "":
		return nil, nil, fmt.Errorf("container %q in pod %q is waiting to start: %s", c.Name, c.pod.Name, c.status.State.Waiting.Reason)
	}
	log := c.logs[id]
	if log == nil {
		return nil, nil, nil
	}
	file, err := os.Open(log.path)
	return log, file, err
}

var errLimit = errors.New("limitBytes is reached")

type limitedWriter struct {
	io.Writer
	left int
}

func (w *limitedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p[:min(len(p), w.left)])
	if w.left -= n; w.left == 0 {
		return n, errLimit
	}
	return n, err
}
