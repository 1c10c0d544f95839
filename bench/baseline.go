package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/lifecycle/lifecycle/internal/cluster/toolbox"
)

// cold compares one chart's test from nothing running to nothing running.
func (b *bench) cold(ctx context.Context) error {
	var create, install, remove, total, ours []sample
	for range b.runs {
		var tested sample
		created, removed, err := b.withKind(ctx, func() (err error) {
			tested, err = measure(ctx, chartTesting)
			return err
		})
		if err != nil {
			return err
		}
		embedded, err := measure(ctx, b.embedded(databaseChart))
		if err != nil {
			return err
		}
		create, install, remove, ours = append(create, created), append(install, tested), append(remove, removed), append(ours, embedded)
		total = append(total, sample{seconds: created.seconds + tested.seconds + removed.seconds})
	}
	b.record("`kind create cluster`", create, false)
	b.record("`ct install` on the new cluster", install, false)
	b.record("`kind delete cluster`", remove, false)
	baseline := b.record("The three together", total, false)
	b.compare("Embedded ÷ kind and `ct`, from nothing running", b.record("`lifecycle run --cluster embedded`", ours, true)/baseline, 0.08, "")
	return nil
}

// warm compares the same test on a kind cluster that is already up.
func (b *bench) warm(ctx context.Context) error {
	_, _, err := b.withKind(ctx, func() error {
		// The first pod on a new node is slow, whoever starts it.
		if _, err := measure(ctx, chartTesting); err != nil {
			return err
		}
		samples, err := b.inTurn(ctx, chartTesting, []string{b.lifecycle, "run", databaseChart, "--cluster", "existing", "--kubeconfig", os.Getenv("KUBECONFIG")})
		if err != nil {
			return err
		}
		baseline := b.record("`ct install` on a running kind", samples[0], false)
		b.compare("`lifecycle` ÷ `ct`, on a running kind", b.record("`lifecycle run --cluster existing` on it", samples[1], false)/baseline, 1, "")
		return nil
	})
	return err
}

var chartTesting = []string{"ct", "install", "--charts", databaseChart}

// withKind calls use while KUBECONFIG names a plain kind cluster that has the chart's image.
func (b *bench) withKind(ctx context.Context, use func() error) (created, removed sample, err error) {
	archive, err := b.toolboxArchive(ctx)
	if err := errors.Join(err, os.Setenv("KUBECONFIG", filepath.Join(b.dir, "kubeconfig"))); err != nil {
		return created, removed, err
	}
	name := fmt.Sprint("bench-", os.Getpid())
	created, err = measure(ctx, []string{"kind", "create", "cluster", "--name", name, "--image", b.nodeImage, "--wait", "2m"})
	if err == nil {
		_, err = measure(ctx, []string{"kind", "load", "image-archive", archive, "--name", name})
	}
	if err == nil {
		err = use()
	}
	removed, removeErr := measure(context.WithoutCancel(ctx), []string{"kind", "delete", "cluster", "--name", name})
	return created, removed, errors.Join(err, removeErr)
}

func (b *bench) toolboxArchive(ctx context.Context) (string, error) {
	path := filepath.Join(b.dir, "toolbox.tar")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	kubectl, err := exec.LookPath("kubectl")
	if err != nil {
		return "", err
	}
	var root, archive bytes.Buffer
	if err := errors.Join(toolbox.WriteRootFS(ctx, &root, toolbox.Host, kubectl), toolbox.WriteArchive(&archive, root.Bytes(), runtime.GOARCH)); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, archive.Bytes(), 0o600)
}
