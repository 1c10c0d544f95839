// Package proxy is a reverse proxy between an installer, such as Helm, and the API server. It is the one place where the
// harness can delay, change or refuse an installer's requests, whichever installer that is.
package proxy

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"mime"
	"net"
	"net/http"
	"net/http/httputil"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// Call is a request that the proxy has received and not yet forwarded to the API server.
type Call struct {
	*request.RequestInfo
	// Object is the body of a write, or nil. For a patch it may be partial.
	// An Interceptor may change it in place, and the API server then gets the changed object.
	Object *unstructured.Unstructured
}

// IsWrite reports whether the call creates, changes or deletes objects.
func (c Call) IsWrite() bool { return c.IsResourceRequest && kube.IsWriteVerb(c.Verb) }

// Interceptor is run for each call before the call is forwarded, and may delay or change it. If it returns an error, the client
// gets that error and the call is not forwarded.
type Interceptor func(context.Context, Call) error

// Proxy is a loopback server that only the holder of its token can use.
type Proxy struct {
	config  *rest.Config
	server  *http.Server
	forward *httputil.ReverseProxy
	watches watches
	// interceptors see each call in this order, until one refuses it.
	interceptors []Interceptor
	// writes limits the number of concurrent write requests, since Helm sends all objects of a kind at once.
	writes *semaphore.Weighted
}

var requestInfos = request.RequestInfoFactory{
	APIPrefixes:          sets.NewString("api", "apis"),
	GrouplessAPIPrefixes: sets.NewString("api"),
}

var apiRoot = regexp.MustCompile(`/apis?/`)

// ParseRequest returns the verb, resource, namespace and name of a request to an API server.
func ParseRequest(r *http.Request) (*request.RequestInfo, error) {
	// A gateway, such as Rancher's, puts a prefix of its own before the API's paths.
	if match := apiRoot.FindStringIndex(r.URL.Path); match != nil && match[0] > 0 {
		r = r.Clone(r.Context())
		r.URL.Path = r.URL.Path[match[0]:]
	}
	return requestInfos.NewRequestInfo(r)
}

// Start starts a proxy that forwards requests to the API server in upstream, using the credentials in upstream.
func Start(upstream *rest.Config, interceptors ...Interceptor) (*Proxy, error) {
	target, _, err := rest.DefaultServerUrlFor(upstream)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(upstream)
	if err != nil {
		return nil, err
	}
	pair, err := sharedCertificate()
	if err != nil {
		return nil, err
	}
	authority := pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: pair.Certificate[len(pair.Certificate)-1]})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{interceptors: interceptors, writes: semaphore.NewWeighted(32), config: &rest.Config{
		Host:            "https://" + listener.Addr().String(),
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAData: authority},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}}
	p.forward = &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			for _, header := range []string{"Authorization", "User-Agent", "Accept-Encoding"} {
				r.Out.Header.Del(header) // the transport sets its own
			}
		},
		ModifyResponse: p.watches.register,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			writeStatusError(w, apierrors.NewServiceUnavailable("the API server cannot be reached: "+err.Error()))
		},
	}
	p.server = &http.Server{
		Handler: p, ErrorLog: quiet, ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}},
		// The default is too low: past it, a client opens a connection for each request, and their handshakes time out.
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 1 << 16},
	}
	go func() { _ = p.server.ServeTLS(listener, "", "") }() // it ends at Close
	return p, nil
}

// sharedCertificate returns the serving certificate of all proxies. They need one because clients send a token only over TLS.
// It is made once, since an RSA key takes a while to generate.
var sharedCertificate = sync.OnceValues(func() (tls.Certificate, error) {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(certPEM, keyPEM)
})

// PrepareCertificate generates the proxies' certificate ahead of time, so that the first call of Start is fast.
func PrepareCertificate() { _, _ = sharedCertificate() } // Start reports the error

// Config returns the credentials for reaching the API server through the proxy.
func (p *Proxy) Config() *rest.Config { return rest.CopyConfig(p.config) }

// Close ends the proxy and its connections.
func (p *Proxy) Close() { _ = p.server.Close() }

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+p.config.BearerToken)) != 1 {
		writeStatusError(w, apierrors.NewUnauthorized("Unauthorized"))
		return
	}
	info, err := ParseRequest(r)
	if err != nil {
		writeStatusError(w, apierrors.NewBadRequest(err.Error()))
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		writeStatusError(w, apierrors.NewBadRequest(err.Error()))
		return
	}
	call := Call{RequestInfo: info, Object: decodeBody(r, body)}
	if err := p.intercept(r.Context(), call); err != nil {
		var status *apierrors.StatusError
		if !errors.As(err, &status) {
			status = apierrors.NewForbidden(schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}, info.Name, err)
		}
		writeStatusError(w, status)
		return
	}
	if call.Object != nil {
		if body, err = json.Marshal(call.Object.Object); err != nil {
			writeStatusError(w, apierrors.NewBadRequest(err.Error()))
			return
		}
	}
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	if r.Method != http.MethodGet {
		if p.writes.Acquire(r.Context(), 1) != nil {
			return
		}
		defer p.writes.Release(1)
	}
	p.forward.ServeHTTP(w, r)
}

func (p *Proxy) intercept(ctx context.Context, call Call) error {
	for _, interceptor := range p.interceptors {
		if err := interceptor(ctx, call); err != nil {
			return err
		}
	}
	return nil
}

// decodeBody returns the object in the body of a create, update or patch request. It returns nil for other
// requests, for protobuf and for a JSON patch.
func decodeBody(r *http.Request, body []byte) *unstructured.Unstructured {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	readable := strings.HasSuffix(mediaType, "json") || strings.HasSuffix(mediaType, "yaml")
	var fields map[string]any
	if r.Method == http.MethodDelete || !readable || len(body) == 0 {
		return nil
	}
	decoded := utiljson.Unmarshal(body, &fields) == nil || yaml.Unmarshal(body, &fields) == nil
	if !decoded || fields == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: fields}
}

func writeStatusError(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.TypeMeta = metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // the client may be gone
}
