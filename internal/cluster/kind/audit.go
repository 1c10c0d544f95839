package kind

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
)

// auditDir is where hack/kind-config.yaml has the API server write.
const auditDir = "/var/log/kubernetes"

//go:embed follow-audit.sh
var followAuditScript string

// Audit streams through the node, because the file is root's and, with Docker
// Desktop or a Podman machine, not on this machine at all.
func (c *kindCluster) Audit(ctx context.Context) (io.ReadCloser, error) {
	// Ending the engine's client doesn't end the command in the node; closing its input does.
	input, holdOpen, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() {
		_ = holdOpen.Close()
		w.CloseWithError(ctx.Err())
	})
	stream := &auditStream{Reader: r, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(stream.done)
		defer cancel()
		err := c.node.exec(ctx, input, w, "bash", "-c", followAuditScript, "follow-audit", auditDir)
		_ = input.Close()
		w.CloseWithError(fmt.Errorf("following the audit log: %w", cmp.Or(err, io.ErrUnexpectedEOF)))
	}()
	return stream, nil
}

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
