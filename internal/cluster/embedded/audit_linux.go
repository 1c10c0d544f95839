package embedded

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"
)

const auditFile = "audit.log"

// Audit implements cluster.Cluster. The log is one file, which is never rotated. No line can be lost, because the
// cluster stops if one cannot be written.
func (c *embeddedCluster) Audit(ctx context.Context) (io.ReadCloser, error) {
	file, err := os.Open(filepath.Join(c.dir, auditFile))
	if err != nil {
		return nil, err
	}
	return &auditReader{ctx: ctx, cluster: c, file: file}, nil
}

// auditReader reads the audit log, and at the end of the file waits for more.
type auditReader struct {
	ctx     context.Context
	cluster *embeddedCluster
	file    *os.File
}

func (r *auditReader) Read(p []byte) (int, error) {
	clusterEnded := false
	for {
		if n, err := r.file.Read(p); !errors.Is(err, io.EOF) {
			return n, err
		}
		if clusterEnded {
			return 0, r.cluster.stoppedError()
		}
		select {
		case <-r.ctx.Done():
			return 0, r.ctx.Err()
		case <-r.cluster.ended:
			// Read once more, since the last lines may have been written after the read above.
			clusterEnded = true
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (r *auditReader) Close() error { return r.file.Close() }

// auditWriter writes the API server's audit log in the supervisor, and calls fail if a write fails. The API server
// itself would ignore a full disk and lose events.
type auditWriter struct {
	file *os.File
	fail func(error)
}

func (w auditWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if err != nil {
		w.fail(err)
	}
	return n, err
}
