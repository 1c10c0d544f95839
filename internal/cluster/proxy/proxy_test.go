package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

func TestProxy(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, "%s %s %s", r.Header.Get("Authorization"), r.URL.Path, body)
	}))
	defer upstream.Close()
	refuseServices := func(_ context.Context, c Call) error {
		if c.Resource == "services" {
			return errors.New("not today")
		}
		c.Object.SetName("changed")
		return nil
	}
	addSuffix := func(_ context.Context, c Call) error {
		if c.Resource == "services" {
			t.Error("an interceptor saw a call that an earlier one had refused")
		}
		c.Object.SetName(c.Object.GetName() + "-twice")
		return nil
	}
	p, err := Start(&rest.Config{Host: upstream.URL + "/gateway", BearerToken: "admin"}, refuseServices, addSuffix)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()

	const changed = `200 Bearer admin /gateway/api/v1/pods {"metadata":{"name":"changed-twice"},"size":10000000}`
	for name, test := range map[string]struct{ token, resource, want string }{
		"sends on what the interceptors changed": {p.Config().BearerToken, "pods", changed},
		"refuses what an interceptor does":       {p.Config().BearerToken, "services", "403 "},
		"refuses another token":                  {"admin", "pods", "401 "},
		"refuses no token":                       {"", "pods", "401 "},
	} {
		t.Run(name, func(t *testing.T) {
			config := p.Config()
			config.BearerToken = test.token
			client, err := rest.HTTPClientFor(config)
			if err != nil {
				t.Fatal(err)
			}
			url := config.Host + "/api/v1/" + test.resource
			response, err := client.Post(url, "application/apply-patch+yaml", strings.NewReader("size: 10000000"))
			if err != nil {
				t.Fatal(err)
			}
			body, err := io.ReadAll(response.Body)
			got := fmt.Sprintf("%d %s", response.StatusCode, body)
			if errors.Join(err, response.Body.Close()) != nil || !strings.HasPrefix(got, test.want) {
				t.Errorf("got %s (%v), want %s", got, err, test.want)
			}
		})
	}
}

func TestParseRequest(t *testing.T) {
	for _, prefix := range []string{"", "/k8s/clusters/c-1", "/apigateway"} {
		path := prefix + "/apis/apps/v1/namespaces/api/deployments/shop"
		info, err := ParseRequest(httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		if err != nil || info.Namespace != "api" || info.Resource != "deployments" || info.Name != "shop" {
			t.Errorf("%s: got %+v, %v", path, info, err)
		}
	}
}
