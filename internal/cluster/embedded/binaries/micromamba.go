package binaries

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/cluster/cache"
	"github.com/lifecycle/lifecycle/internal/sys/child"
)

// installFromCondaForge puts the programs of a version into dir. micromamba is the path of that program.
func installFromCondaForge(ctx context.Context, micromamba, version, dir string) error {
	prefix := filepath.Join(dir, "conda")
	defer func() { _ = os.RemoveAll(prefix) }()
	cmd := exec.CommandContext(ctx, micromamba, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels",
		"--channel", "conda-forge", "kubernetes-server="+version, "kubernetes-client="+version)

	// micromamba fails unless it can write under HOME, wherever its prefix is.
	if home := os.Getenv("HOME"); cache.EnsureWritable(home) != nil {
		temporaryHome := filepath.Join(dir, "home")
		defer func() { _ = os.RemoveAll(temporaryHome) }()
		if err := os.Mkdir(temporaryHome, 0o700); err != nil {
			return err
		}
		for _, settings := range []string{".condarc", ".mambarc"} {
			// The user's settings may name a mirror, but micromamba also runs without them.
			_ = os.Symlink(filepath.Join(home, settings), filepath.Join(temporaryHome, settings))
		}
		cmd.Env = append(os.Environ(), "HOME="+temporaryHome, "XDG_CACHE_HOME="+temporaryHome)
	}

	var output strings.Builder
	cmd.Stdout = &output
	cmd.Stderr = &output
	cmd.WaitDelay = time.Second
	if err := child.Run(cmd); err != nil {
		return fmt.Errorf("micromamba: %w\n%s", err, strings.TrimSpace(output.String()))
	}
	for _, name := range programs {
		if err := os.Rename(filepath.Join(prefix, "bin", name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
