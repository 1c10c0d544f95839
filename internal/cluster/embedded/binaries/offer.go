package binaries

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/sys/child"
)

// offerTimeout bounds each look at a source, which only serves to word an error.
const offerTimeout = 30 * time.Second

// offer says which versions can be had on this machine, by asking each source.
func (c Cache) offer(ctx context.Context) string {
	var sources []string
	for _, source := range []struct {
		name string
		list func(context.Context) []string
	}{{"the cache", c.cached}, {"conda-forge", inCondaForge}, {c.Releases, c.published}} {
		ctx, cancel := context.WithTimeout(ctx, offerTimeout)
		if versions := newestOfEachMinor(source.list(ctx)); len(versions) > 0 {
			sources = append(sources, "\n  "+source.name+" has "+strings.Join(versions, ", "))
		}
		cancel()
	}
	if len(sources) == 0 {
		return "No other version can be had either. --kubernetes-binaries names a folder with the programs."
	}
	return "Choose another --kubernetes-version, or name a folder with --kubernetes-binaries:" + strings.Join(sources, "")
}

func (c Cache) cached(context.Context) (versions []string) {
	entries, _ := os.ReadDir(c.Dir)
	for _, entry := range entries {
		if name, ours := strings.CutSuffix(entry.Name(), "-"+runtime.GOARCH); ours && CheckDir(c.Entry(name)) == nil {
			versions = append(versions, name)
		}
	}
	return versions
}

func inCondaForge(ctx context.Context) (versions []string) {
	var output strings.Builder
	cmd := exec.CommandContext(ctx, "micromamba", "search", "--json", "--override-channels", "--channel", "conda-forge", "kubernetes-server")
	cmd.Stdout, cmd.WaitDelay = &output, time.Second
	var found struct {
		Result struct{ Pkgs []struct{ Version string } }
	}
	if child.Run(cmd) != nil || json.Unmarshal([]byte(output.String()), &found) != nil {
		return nil
	}
	for _, pkg := range found.Result.Pkgs {
		versions = append(versions, pkg.Version)
	}
	return versions
}

// published returns the known releases up to the server's newest, and that one.
func (c Cache) published(ctx context.Context) []string {
	stable, _ := firstWord(ctx, c.Releases+"/stable.txt")
	newest, err := version.ParseGeneric(stable)
	if err != nil {
		return nil
	}
	known := slices.DeleteFunc(slices.Clone(cluster.KnownVersions), func(v string) bool { return newest.LessThan(version.MustParseGeneric(v)) })
	return append(known, newest.String())
}

func newestOfEachMinor(versions []string) []string {
	versions = slices.DeleteFunc(versions, func(v string) bool {
		_, err := version.ParseGeneric(v)
		return err != nil || CheckVersion(v) != nil
	})
	slices.SortFunc(versions, func(a, b string) int {
		order, _ := version.MustParseGeneric(b).Compare(a)
		return order
	})
	versions = slices.CompactFunc(versions, func(a, b string) bool { return cluster.Minor(a) == cluster.Minor(b) })
	slices.Reverse(versions)
	return versions
}
