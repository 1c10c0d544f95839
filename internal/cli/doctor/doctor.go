// Package doctor says which clusters can run on this machine, and what is missing for the others.
package doctor

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/cluster/cache"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/binaries"
	"github.com/lifecycle/lifecycle/internal/cluster/kind"
	"github.com/lifecycle/lifecycle/internal/cluster/rundir"
	"github.com/lifecycle/lifecycle/internal/cluster/toolbox"
)

// Run examines the machine and prints what it finds. It downloads nothing and starts no cluster.
// It returns true if kind or the embedded cluster can run.
func Run(ctx context.Context, out io.Writer) (ok bool) {
	var kindSection, embeddedSection section
	hasNodeImage := examineKind(ctx, &kindSection)
	examineEmbedded(&embeddedSection)
	if err := checkTempDir(); err != nil {
		kindSection.addFailure(err, "Set TMPDIR to a folder that you can write to.")
		embeddedSection.addFailure(err, "Set TMPDIR to a folder that you can write to.")
	}

	var conclusion string
	switch {
	case kindSection.failed && embeddedSection.failed:
		conclusion = "No throwaway cluster can run here."
	case kindSection.failed:
		conclusion = "--cluster auto takes embedded."
	case hasNodeImage || embeddedSection.failed:
		conclusion = "--cluster auto takes kind."
	default:
		conclusion = "--cluster auto takes kind if the node image can be pulled, else embedded."
	}
	_, _ = fmt.Fprintf(out, "kind: %s\nembedded: %s\n%s\n", &kindSection, &embeddedSection, conclusion)
	return !kindSection.failed || !embeddedSection.failed
}

// examineKind checks the container engine, and reports whether it already has the node image.
func examineKind(ctx context.Context, s *section) (hasNodeImage bool) {
	engine, err := kind.FindEngine(ctx)
	if err != nil {
		s.addFailure(err, "Install and start Docker or Podman.")
		return false
	}
	s.add("ok", "%s answers", engine)
	if engine.HasCgroupV1(ctx) {
		s.add("note", "it runs on cgroup v1, so only Kubernetes before %s can start", kind.NeedsCgroupV2)
	}
	images := kind.NodeImages(cluster.Options{})
	image := engine.FirstPresent(ctx, images)
	if image == "" {
		s.add("later", "the first run pulls the node image %s", images[0])
		return false
	}
	s.add("ok", "it has the node image %s", image)
	return true
}

// tryToolbox builds the toolbox image and runs its self-test, once for each process.
var tryToolbox = sync.OnceValue(func() error { return embedded.TryToolbox(toolbox.SelfTestScript) })

func examineEmbedded(s *section) {
	if err := embedded.Available(); err != nil {
		s.addFailure(err, "")
		return
	}
	s.add("ok", "the sandbox's namespaces work")

	if err := tryToolbox(); err != nil {
		s.addFailure(err, "The toolbox image is made from this machine's bash, coreutils, grep, sed, awk and xargs.")
	} else {
		s.add("ok", "the toolbox image can be made from this machine's programs, and they run in it")
	}

	cacheDir, err := cache.WritableDir()
	if err != nil {
		s.add("slow", "each run fetches anew what it needs, since %v", err)
	}
	dir := binaries.CacheIn(cacheDir, io.Discard).Entry(cluster.DefaultVersion)
	if cacheDir != "" && binaries.CheckDir(dir) == nil {
		s.add("ok", "Kubernetes %s is in %s", cluster.DefaultVersion, dir)
		return
	}
	if _, err := exec.LookPath("micromamba"); err == nil {
		s.add("later", "the first run installs Kubernetes %s through micromamba", cluster.DefaultVersion)
	} else {
		s.add("later", "the first run downloads Kubernetes %s from %s", cluster.DefaultVersion, binaries.OfficialReleases)
	}
}

func checkTempDir() error {
	dir, err := rundir.New()
	if err != nil {
		return err
	}
	return dir.Remove()
}

// section is the part of the output about one type of cluster.
type section struct {
	lines  strings.Builder
	failed bool
}

func (s *section) add(status, format string, args ...any) {
	fmt.Fprintf(&s.lines, "  %-8s %s\n", status, fmt.Sprintf(format, args...))
}

// addFailure records an error that keeps this type of cluster from running. remedy says what to
// do about the error, and may be empty.
func (s *section) addFailure(err error, remedy string) {
	s.failed = true
	s.add("missing", "%v", err)
	if remedy != "" {
		s.add("", "%s", remedy)
	}
}

func (s *section) String() string {
	if s.failed {
		return "cannot run\n" + s.lines.String()
	}
	return "can run\n" + s.lines.String()
}
