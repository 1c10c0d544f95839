package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"google.golang.org/grpc"
)

// startEtcd runs etcd inside this process, and returns when it is ready. etcd listens only on a Unix socket, on a file
// system that no process outside the cluster sees.
func (p *Plane) startEtcd(ctx context.Context) error {
	// The data is on a tmpfs, where two write-ahead log segments of the default size would take 128 MB of memory.
	wal.SegmentSizeBytes = 4 << 20

	config := embed.NewConfig()
	config.Dir = filepath.Join(p.options.Dir, "etcd")
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	config.UnsafeNoFsync = true
	config.EnableGRPCGateway = false
	// A short election timeout speeds up the start, and a single member has nobody to wait for.
	config.TickMs = 10
	config.ElectionMs = 50
	config.ListenPeerUrls = nil
	socket := p.socketPath(etcdSocket)
	config.ListenClientUrls = []url.URL{{Scheme: "unix", Path: socket}}
	config.AdvertiseClientUrls = config.ListenClientUrls
	injector := &caBundleInjector{caPEM: p.ca.pem(), injections: map[injectionKey]int{}}
	config.GRPCAdditionalServerOptions = []grpc.ServerOption{grpc.ChainUnaryInterceptor(injector.intercept)}

	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return fmt.Errorf("start etcd: %w", err)
	}
	go func() {
		select {
		case err := <-etcd.Err():
			p.fail(fmt.Errorf("etcd stopped: %w", err))
		case <-etcd.Server.StopNotify():
			p.fail(errors.New("etcd stopped"))
		}
	}()
	select {
	case <-etcd.Server.ReadyNotify():
		return os.Chmod(socket, 0o666)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
