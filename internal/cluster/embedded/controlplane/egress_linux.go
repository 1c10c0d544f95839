package controlplane

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

// egressProxy is the HTTP CONNECT proxy through which the API server makes all its outgoing calls: to kubelets, webhooks
// and APIServices. Each ends in this process or in one of the pods, so that a chart cannot make the API server reach the
// network.
type egressProxy struct {
	// kubelets maps each node's host and port to the *tunnelListener of its kubelet API.
	kubelets sync.Map
	// stub gets the connections that neither a kubelet nor a real pod gets.
	stub *tunnelListener
}

// serveEgress starts the egressProxy on its Unix socket.
func (p *Plane) serveEgress() error {
	socket := p.socketPath(egressSocket)
	l, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	p.egressProxy.stub = serveTLSOnTunnel(p.stubHandler(), &tls.Config{GetCertificate: p.stubCertificate})
	server := &http.Server{Handler: http.HandlerFunc(p.connect), ReadHeaderTimeout: time.Minute}
	go func() { p.fail(server.Serve(l)) }()
	return os.Chmod(socket, 0o666)
}

// ServeKubelet makes handler answer the API server's calls to a node's address, which is a host and a port. Nothing else
// can reach the handler.
func (p *Plane) ServeKubelet(address string, handler http.Handler) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	pair, err := p.ca.issueServerCert(host)
	if err != nil {
		return err
	}
	certificate, err := pair.parse()
	if err != nil {
		return err
	}
	clientCAs := x509.NewCertPool()
	clientCAs.AddCert(p.ca.cert)
	p.egressProxy.kubelets.Store(address, serveTLSOnTunnel(handler, &tls.Config{
		Certificates: []tls.Certificate{*certificate},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    clientCAs,
	}))
	return nil
}

// connect accepts a CONNECT request, and hands the connection to the server for the requested address.
func (p *Plane) connect(w http.ResponseWriter, r *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	tunnel := tunnelConn{Conn: conn, host: r.URL.Hostname()}
	// A write fails only if the API server has hung up, which the next read shows too.
	accept := func() { _, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") }
	if kubelet, ok := p.egressProxy.kubelets.Load(r.URL.Host); ok {
		accept()
		kubelet.(*tunnelListener).conns <- tunnel
		return
	}
	var pod net.Conn
	pod, tunnel.backend, err = p.dialBackend(r.Context(), r.URL.Hostname(), r.URL.Port())
	switch {
	case err != nil:
		// The API server quotes the status line in its own error.
		_, _ = fmt.Fprintf(conn, "HTTP/1.1 502 %s\r\n\r\n", strings.Join(strings.Fields(err.Error()), " "))
		_ = conn.Close()
	case pod != nil:
		accept()
		sandbox.Splice(conn, pod)
	default:
		accept()
		p.egressProxy.stub.conns <- tunnel
	}
}

// tunnelConn is a connection from the API server, with the host that its CONNECT request named.
type tunnelConn struct {
	net.Conn
	host    string
	backend backendState
}

// backendKey is the key under which a request's context has the backendState of its connection.
type backendKey struct{}

// tunnelListener is a net.Listener without a port. It accepts the connections that the egressProxy sends to it.
type tunnelListener struct{ conns chan net.Conn }

// serveTLSOnTunnel starts an HTTPS server, and returns the listener that feeds it.
func serveTLSOnTunnel(handler http.Handler, config *tls.Config) *tunnelListener {
	t := &tunnelListener{conns: make(chan net.Conn)}
	server := &http.Server{
		Handler:           handler,
		TLSConfig:         config,
		ReadHeaderTimeout: time.Minute,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, backendKey{}, conn.(*tls.Conn).NetConn().(tunnelConn).backend)
		},
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { _ = server.ServeTLS(t, "", "") }() // It never returns, since Accept never fails.
	return t
}

func (t *tunnelListener) Accept() (net.Conn, error) { return <-t.conns, nil }
func (t *tunnelListener) Close() error              { return nil }
func (t *tunnelListener) Addr() net.Addr            { return &net.UnixAddr{Name: egressSocket, Net: "unix"} }
