package controlplane

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

// egressProxy is the HTTP CONNECT proxy through which the API server makes all its outgoing calls: to kubelets, webhooks
// and APIServices. It answers each inside this process, so that a chart cannot make the API server reach the network.
type egressProxy struct {
	// kubelets maps each node's host and port to the *tunnelListener of its kubelet API.
	kubelets sync.Map
	// stub gets the connections to any other address.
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
	server := &http.Server{Handler: &p.egressProxy, ReadHeaderTimeout: time.Minute}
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

// ServeHTTP accepts a CONNECT request, and hands the connection to the server for the requested address.
func (e *egressProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		_ = conn.Close()
		return
	}
	listener := e.stub
	if kubelet, ok := e.kubelets.Load(r.URL.Host); ok {
		listener = kubelet.(*tunnelListener)
	}
	listener.conns <- tunnelConn{Conn: conn, host: r.URL.Hostname()}
}

// tunnelConn is a connection from the API server, with the host that its CONNECT request named.
type tunnelConn struct {
	net.Conn
	host string
}

// tunnelListener is a net.Listener without a port. It accepts the connections that the egressProxy sends to it.
type tunnelListener struct{ conns chan net.Conn }

// serveTLSOnTunnel starts an HTTPS server, and returns the listener that feeds it.
func serveTLSOnTunnel(handler http.Handler, config *tls.Config) *tunnelListener {
	t := &tunnelListener{conns: make(chan net.Conn)}
	server := &http.Server{
		Handler:           handler,
		TLSConfig:         config,
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	go func() { _ = server.ServeTLS(t, "", "") }() // It never returns, since Accept never fails.
	return t
}

func (t *tunnelListener) Accept() (net.Conn, error) { return <-t.conns, nil }
func (t *tunnelListener) Close() error              { return nil }
func (t *tunnelListener) Addr() net.Addr            { return &net.UnixAddr{Name: egressSocket, Net: "unix"} }
