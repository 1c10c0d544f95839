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
	p, err := Start(&rest.Config{Host: upstream.URL + "/gateway", BearerToken: "admin"}, func(_ context.Context, c Call) error {
		if c.Resource == "services" {
			return errors.New("not today")
		}
		c.Object.SetName("changed")
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()

	for name, test := range map[string]struct{ token, resource, want string }{
		"sends on what the step changed": {p.Config().BearerToken, "pods", `200 Bearer admin /gateway/api/v1/pods {"metadata":{"name":"changed"},"size":10000000}`},
		"refuses what the step does":     {p.Config().BearerToken, "services", "403 "},
		"refuses another token":          {"admin", "pods", "401 "},
		"refuses no token":               {"", "pods", "401 "},
	} {
		t.Run(name, func(t *testing.T) {
			config := p.Config()
			config.BearerToken = test.token
			client, err := rest.HTTPClientFor(config)
			if err != nil {
				t.Fatal(err)
			}
			response, err := client.Post(config.Host+"/api/v1/"+test.resource, "application/apply-patch+yaml", strings.NewReader("size: 10000000"))
			if err != nil {
				t.Fatal(err)
			}
			body, err := io.ReadAll(response.Body)
			if got := fmt.Sprintf("%d %s", response.StatusCode, body); errors.Join(err, response.Body.Close()) != nil || !strings.HasPrefix(got, test.want) {
				t.Errorf("got %s (%v), want %s", got, err, test.want)
			}
		})
	}
}
