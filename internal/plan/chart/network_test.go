package chart_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

func TestOfflineAsksNoServer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("got a request for %s", r.URL)
	}))
	defer server.Close()
	t.Setenv(download.OfflineVariable, "true")

	dir := t.TempDir()
	testfiles.Tree{
		"schema/Chart.yaml":         metadata("schema", ""),
		"schema/values.schema.json": `{"$ref": "` + server.URL + `/schema.json"}`,
		"needy/Chart.yaml":          metadata("needy", "dependencies: [{name: db, version: 1.0.0, repository: '"+server.URL+"'}]"),
	}.Write(t, dir)
	c, err := chart.Load(chart.Source{Ref: filepath.Join(dir, "schema")})
	must(t, err)
	_, err = chart.Release{Chart: c, Release: "shop"}.RenderOffline("1.34.0", nil)
	must(t, err)
	if _, err := chart.Load(chart.Source{Ref: filepath.Join(dir, "needy")}); !errors.Is(err, download.ErrOffline) {
		t.Errorf("with a missing dependency: got %v", err)
	}
}
