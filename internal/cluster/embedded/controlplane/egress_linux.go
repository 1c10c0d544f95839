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

// egress ends the connections that the API server opens. None goes any further.
type egress struct {
	// kubelets has a *tunnel for each node's address.
	kubelets sync.Map
	others   *tunnel
}

func (p *Plane) serveEgress() error {
	socket := p.socketPath(egressSocket)
	l, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	p.egress.others = newTunnel(p.standIn(), &tls.Config{GetCertificate: p.standInCertificate})
	server := &http.Server{Handler: &p.egress, ReadHeaderTimeout: time.Minute}
	go func() { p.fail(server.Serve(l)) }()
	return os.Chmod(socket, 0o666)
}

// ServeKubelet has handler answer the API server, and nobody else, at a node's address.
func (p *Plane) ServeKubelet(address string, handler http.Handler) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	pair, err := p.ca.server(host)
	if err != nil {
		return err
	}
	certificate, err := pair.tls()
	if err != nil {
		return err
	}
	clients := x509.NewCertPool()
	clients.AddCert(p.ca.cert)
	p.egress.kubelets.Store(address, newTunnel(handler, &tls.Config{
		Certificates: []tls.Certificate{*certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients,
	}))
	return nil
}

// ServeHTTP answers a CONNECT request.
func (e *egress) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		_ = conn.Close()
		return
	}
	to := e.others
	if kubelet, ok := e.kubelets.Load(r.URL.Host); ok {
		to = kubelet.(*tunnel)
	}
	to.conns <- dialled{Conn: conn, host: r.URL.Hostname()}
}

// dialled is a connection that remembers whom the API server meant to call.
type dialled struct {
	net.Conn
	host string
}

// tunnel is the listener of an HTTPS server that has no port.
type tunnel struct{ conns chan net.Conn }

func newTunnel(handler http.Handler, config *tls.Config) *tunnel {
	t := &tunnel{conns: make(chan net.Conn)}
	server := &http.Server{
		Handler: handler, TLSConfig: config, ReadHeaderTimeout: time.Minute,
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { _ = server.ServeTLS(t, "", "") }() // Accept never fails.
	return t
}

func (t *tunnel) Accept() (net.Conn, error) { return <-t.conns, nil }
func (t *tunnel) Close() error              { return nil }
func (t *tunnel) Addr() net.Addr            { return &net.UnixAddr{Name: egressSocket, Net: "unix"} }
