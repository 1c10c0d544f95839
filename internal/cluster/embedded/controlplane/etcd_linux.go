package controlplane

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"google.golang.org/grpc"
)

// startEtcd serves on a Unix socket only, in a file system that nobody else sees.
func (p *Plane) startEtcd(ctx context.Context) error {
	// The data is in memory, where the usual two spare segments would take 128 MB.
	wal.SegmentSizeBytes = 4 << 20

	c := embed.NewConfig()
	c.Dir = filepath.Join(p.options.Dir, "etcd")
	c.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	c.UnsafeNoFsync = true
	c.EnableGRPCGateway = false
	// A lone member need not wait for others before it elects itself.
	c.TickMs, c.ElectionMs = 10, 50
	c.ListenPeerUrls = nil
	socket := p.socketPath(etcdSocket)
	c.ListenClientUrls = []url.URL{{Scheme: "unix", Path: socket}}
	c.AdvertiseClientUrls = c.ListenClientUrls
	bundles := &injector{authority: p.ca.pem(), count: map[injection]int{}}
	c.GRPCAdditionalServerOptions = []grpc.ServerOption{grpc.ChainUnaryInterceptor(bundles.intercept)}

	etcd, err := embed.StartEtcd(c)
	if err != nil {
		return fmt.Errorf("start etcd: %w", err)
	}
	go func() {
		select {
		case err := <-etcd.Err():
			p.fail(fmt.Errorf("etcd stopped: %w", err))
		case <-etcd.Server.StopNotify():
			p.fail(fmt.Errorf("etcd stopped"))
		}
	}()
	select {
	case <-etcd.Server.ReadyNotify():
		return os.Chmod(socket, 0o666)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
