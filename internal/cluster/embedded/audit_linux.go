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

// Audit follows one file, which is never rotated. If a line cannot be written, the cluster stops.
func (h *handle) Audit(ctx context.Context) (io.ReadCloser, error) {
	file, err := os.Open(filepath.Join(h.dir, auditFile))
	if err != nil {
		return nil, err
	}
	return &auditReader{ctx: ctx, cluster: h, file: file}, nil
}

type auditReader struct {
	ctx     context.Context
	cluster *handle
	file    *os.File
}

func (r *auditReader) Read(p []byte) (int, error) {
	for ended := false; ; {
		if n, err := r.file.Read(p); !errors.Is(err, io.EOF) {
			return n, err
		}
		if ended {
			return 0, r.cluster.failure()
		}
		select {
		case <-r.ctx.Done():
			return 0, r.ctx.Err()
		case <-r.cluster.ended:
			ended = true // Its last lines may have come since the read.
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (r *auditReader) Close() error { return r.file.Close() }

// auditWriter is the supervisor's end. The API server would shrug off a full disk.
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
