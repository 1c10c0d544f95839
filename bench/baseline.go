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

// chartTestingCommand is the baseline: chart-testing installs and uninstalls the database chart.
var chartTestingCommand = []string{"ct", "install", "--charts", databaseChart}

// coldStart compares lifecycle with kind and chart-testing on one chart, including the start and removal of the cluster.
func (b *bench) coldStart(ctx context.Context) error {
	var creates, installs, deletes, totals, lifecycleRuns []sample
	for range b.runs {
		var installed sample
		created, deleted, err := b.withKindCluster(ctx, func() (err error) {
			installed, err = measure(ctx, chartTestingCommand)
			return err
		})
		if err != nil {
			return err
		}
		lifecycleRun, err := measure(ctx, b.runOnEmbedded(databaseChart))
		if err != nil {
			return err
		}
		creates = append(creates, created)
		installs = append(installs, installed)
		deletes = append(deletes, deleted)
		totals = append(totals, sample{seconds: created.seconds + installed.seconds + deleted.seconds})
		lifecycleRuns = append(lifecycleRuns, lifecycleRun)
	}
	b.recordTime("`kind create cluster`", creates)
	b.recordTime("`ct install` on the new cluster", installs)
	b.recordTime("`kind delete cluster`", deletes)
	baseline := b.recordTime("The three together", totals)
	embedded := b.recordTimeAndMemory("`lifecycle run --cluster embedded`", lifecycleRuns)
	b.compare("Embedded ÷ kind and `ct`, from nothing running", embedded/baseline, 0.08, "")
	return nil
}

// warmCluster compares lifecycle with chart-testing on a kind cluster that is already running.
func (b *bench) warmCluster(ctx context.Context) error {
	_, _, err := b.withKindCluster(ctx, func() error {
		// The first pod on a new node is slow, whichever tool starts it, so this run is not recorded.
		if _, err := measure(ctx, chartTestingCommand); err != nil {
			return err
		}
		runOnExisting := []string{b.lifecycle, "run", databaseChart, "--cluster", "existing", "--kubeconfig", os.Getenv("KUBECONFIG")}
		samples, err := b.measureInTurn(ctx, chartTestingCommand, runOnExisting)
		if err != nil {
			return err
		}
		baseline := b.recordTime("`ct install` on a running kind", samples[0])
		existing := b.recordTime("`lifecycle run --cluster existing` on it", samples[1])
		b.compare("`lifecycle` ÷ `ct`, on a running kind", existing/baseline, 1, "")
		return nil
	})
	return err
}

// withKindCluster creates a plain kind cluster with the toolbox image, points KUBECONFIG at it, calls use,
// and deletes the cluster. It returns the measurements of the creation and of the deletion.
func (b *bench) withKindCluster(ctx context.Context, use func() error) (created, deleted sample, err error) {
	archive, err := b.toolboxArchive(ctx)
	if err != nil {
		return created, deleted, err
	}
	if err := os.Setenv("KUBECONFIG", filepath.Join(b.dir, "kubeconfig")); err != nil {
		return created, deleted, err
	}
	name := fmt.Sprint("bench-", os.Getpid())
	created, err = measure(ctx, []string{"kind", "create", "cluster", "--name", name, "--image", b.nodeImage, "--wait", "2m"})
	if err == nil {
		_, err = measure(ctx, []string{"kind", "load", "image-archive", archive, "--name", name})
	}
	if err == nil {
		err = use()
	}
	deleted, deleteErr := measure(context.WithoutCancel(ctx), []string{"kind", "delete", "cluster", "--name", name})
	return created, deleted, errors.Join(err, deleteErr)
}

// toolboxArchive returns the path of an image archive with the toolbox image. The first call builds it.
func (b *bench) toolboxArchive(ctx context.Context) (string, error) {
	path := filepath.Join(b.dir, "toolbox.tar")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	kubectl, err := exec.LookPath("kubectl")
	if err != nil {
		return "", err
	}
	var rootFS, archive bytes.Buffer
	if err := toolbox.WriteRootFS(ctx, &rootFS, toolbox.Host, kubectl); err != nil {
		return "", err
	}
	if err := toolbox.WriteArchive(&archive, rootFS.Bytes(), runtime.GOARCH); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, archive.Bytes(), 0o600)
}
