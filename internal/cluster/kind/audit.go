package kind

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
)

// auditDir is the folder in the node where the API server writes its audit log. hack/kind-config.yaml sets it.
const auditDir = "/var/log/kubernetes"

// followAuditScript prints the audit log from its first line, across rotations.
//
//go:embed follow-audit.sh
var followAuditScript string

// Audit implements cluster.Cluster. It reads the log through a script in the node, because the file belongs to root and,
// with Docker Desktop or a Podman machine, is not on this machine at all.
func (c *kindCluster) Audit(ctx context.Context) (io.ReadCloser, error) {
	// Killing the engine's client does not end the script in the node. The script ends when its standard input is closed.
	stdin, stdinWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() {
		_ = stdinWriter.Close()
		w.CloseWithError(ctx.Err())
	})
	stream := &auditStream{Reader: r, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(stream.done)
		defer cancel()
		err := c.node.exec(ctx, stdin, w, "bash", "-c", followAuditScript, "follow-audit", auditDir)
		_ = stdin.Close()
		w.CloseWithError(fmt.Errorf("following the audit log: %w", cmp.Or(err, io.ErrUnexpectedEOF)))
	}()
	return stream, nil
}

// auditStream is the output of followAuditScript. Closing it stops the script and waits for the engine's client to exit.
type auditStream struct {
	io.Reader
	cancel context.CancelFunc
	done   chan struct{}
}

func (s *auditStream) Close() error {
	s.cancel()
	<-s.done
	return nil
}
