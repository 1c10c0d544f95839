package plan

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const chartFile = "-- Chart.yaml --\napiVersion: v2\nname: app\nversion: 1.0.0\n"

func planChart(t *testing.T, dir string) (*Plan, error) {
	t.Helper()
	s := &scenario.Scenario{Name: "app", File: dir, Package: scenario.Package{Chart: scenario.Chart{Ref: dir}}}
	return Read(t.Context(), s, "1.34.3", 0)
}

func TestPlanRefusesOnlyWhatNoClusterCouldRender(t *testing.T) {
	const lookup = "-- templates/other.yaml --\n{{ $_ := lookup \"v1\" \"Secret\" \"a\" \"b\" }}\n"
	const template = "-- templates/a.yaml --\n"
	for _, test := range []struct{ name, files, want string }{
		{"syntax", template + "\n{{ if }}\n" + lookup, "templates/a.yaml:2: the chart does not render"},
		{
			"required value", template + "\n\n{{ required \"need x\" .Values.x }}\n" + lookup,
			"templates/a.yaml:3: the chart does not render: need x",
		},
		{"bad YAML", template + "a: b: c\n", "templates/a.yaml: the chart does not render"},
		{"missing dependency", "dependencies: [{name: db, version: 1.0.0}]\n", "dependency db in Chart.yaml"},
		{"dependency on itself", `dependencies: [{name: db, version: 1.0.0, repository: "file://."}]`, "depends on itself"},
		{"lookup", template + `# {{ (lookup "v1" "Namespace" "" "default").metadata.uid }}`, ""},
		{"capabilities", template + `{{ if not (.Capabilities.APIVersions.Has "a.example.com/v1") }}{{ fail "no" }}{{ end }}`, ""},
		{"newer than Helm's 1.20", "kubeVersion: '>=1.30.0-0'\n", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := planChart(t, unpack(t, chartFile+test.files))
			if test.want == "" && err != nil || test.want != "" && (err == nil || !strings.Contains(err.Error(), test.want)) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

func TestChartForANewerKubernetesIsSkipped(t *testing.T) {
	p, err := planChart(t, unpack(t, chartFile+"kubeVersion: '>=1.99.0-0'\n"))
	must(t, err)
	if reason := p.ReasonToSkip(record.Environment{Kubernetes: "1.34.3"}); !strings.Contains(reason, "--kubernetes-version") {
		t.Errorf("got %q", reason)
	}
}

func TestDependenciesAreBuiltWithoutWriting(t *testing.T) {
	dir := unpack(t, strings.ReplaceAll(chartFile, "Chart", "app/Chart")+`
dependencies: [{name: db, alias: store, version: 1.0.0, repository: "file://../db"}]
-- db/Chart.yaml --
{apiVersion: v2, name: db, version: 1.0.0}
-- db/templates/config.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Chart.Name }}}
`)
	p, err := planChart(t, filepath.Join(dir, "app"))
	must(t, err)
	doc := p.Main.Objects.Docs[0]
	if doc.GetName() != "store" || doc.Source != (record.Source{File: "charts/store/templates/config.yaml", Line: 2}) {
		t.Errorf("rendered %s from %v", doc.GetName(), doc.Source)
	}
	if entries, err := os.ReadDir(filepath.Join(dir, "app")); err != nil || len(entries) != 1 {
		t.Errorf("the chart's folder now holds %v (%v)", entries, err)
	}
}

func TestOversizedArchiveIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.tgz")
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	// The header alone must be enough.
	must(t, tar.NewWriter(compressed).WriteHeader(&tar.Header{Name: "app/values.yaml", Size: 101 << 20}))
	must(t, errors.Join(compressed.Close(), os.WriteFile(path, archive.Bytes(), 0o600)))
	_, err := planChart(t, path)
	if err == nil || !strings.Contains(err.Error(), "app.tgz: decompressed chart is larger than the maximum") {
		t.Errorf("got %v", err)
	}
}

func TestUnreachableRepositoryIsNotBadInput(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	t.Setenv("HELM_CACHE_HOME", t.TempDir())
	for _, scheme := range []string{"http", "oci"} {
		url := scheme + "://" + listener.Addr().String()
		_, err = planChart(t, unpack(t, chartFile+"dependencies: [{name: db, version: 1.0.0, repository: '"+url+"'}]\n"))
		if !errors.Is(err, ErrUnreachable) {
			t.Errorf("%s: got %v, want ErrUnreachable", scheme, err)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// unpack writes the files of a text archive into a fresh folder.
func unpack(t *testing.T, archive string) string {
	t.Helper()
	dir := t.TempDir()
	for _, file := range txtar.Parse([]byte(archive)).Files {
		path := filepath.Join(dir, file.Name)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, file.Data, 0o600)))
	}
	return dir
}
