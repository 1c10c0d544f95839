package scenario

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/helmpath"

	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func hasChartFile(dir string) bool { return existingFiles(dir, "Chart.yaml") != nil }

// existingFiles returns the paths of those of the named files that dir has.
func existingFiles(dir string, names ...string) []string {
	var files []string
	for _, name := range names {
		// With Lstat, a broken link gives an error later and is not skipped silently.
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			files = append(files, filepath.Join(dir, name))
		}
	}
	return files
}

// stem returns a file's name without its folder and its extension.
func stem(file string) string { return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) }

// absolutePath resolves a path from the folder of the file that it is written in.
// A path from the command line is resolved from the working directory.
func absolutePath(p scenariofile.Path) string {
	location := filepath.FromSlash(p.Text)
	if !filepath.IsAbs(location) {
		location = filepath.Join(filepath.Dir(p.At.File), location)
	}
	if absolute, err := filepath.Abs(location); err == nil {
		return absolute
	}
	return location
}

// pathError turns an error of os.Stat into one that says where the path is written.
func pathError(p scenariofile.Path, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return p.At.Errorf("%s: no such file or folder", p.Text)
	}
	return p.At.Errorf("%s: %w", p.Text, userfile.Cause(err))
}

func isArchiveName(name string) bool {
	return strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz")
}

// isArchiveWithoutChart reports whether a file is an intact archive that holds no chart.
// It returns false for a damaged archive, which may be a chart and must not be skipped.
func isArchiveWithoutChart(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return false
	}
	const largerThanAnyChart = 128 << 20
	limited := &io.LimitedReader{R: unzipped, N: largerThanAnyChart}
	archive := tar.NewReader(limited)
	for {
		entry, err := archive.Next()
		if err != nil {
			return err == io.EOF || limited.N == 0
		}
		if isChartFile, _ := path.Match("*/Chart.yaml", path.Clean(entry.Name)); isChartFile {
			return false
		}
	}
}

// isRemoteChart reports whether ref is a URL, or names a chart in one of the user's Helm
// repositories. localPath is ref read as a path. As in Helm, a file there takes precedence.
func isRemoteChart(ref, localPath string) bool {
	if strings.Contains(ref, "://") {
		return true
	}
	repository, _, hasSlash := strings.Cut(ref, "/")
	return hasSlash && !exists(localPath) && isHelmRepository(repository)
}

// isHelmRepository reports whether the user has added a repository of that name with "helm repo add".
func isHelmRepository(name string) bool {
	type repository struct{ Name string }
	var config struct{ Repositories []repository }
	text, err := os.ReadFile(cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml")))
	if err != nil || yaml.Unmarshal(text, &config) != nil {
		return false
	}
	return slices.Contains(config.Repositories, repository{name})
}
