package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

// maxTerminationMessage is the most that a kubelet reads of a container's termination message, in bytes.
const maxTerminationMessage = 4096

// execute runs one attempt in a sandbox, and stores its exit code and termination message in the attempt's result.
// It returns an error only if the container's program could not be started.
func (c *container) execute(ctx context.Context, attempt containerAttempt) error {
	name := fmt.Sprint(c.Name, ".", attempt.number)
	log := createLog(filepath.Join(c.pod.logDir, name))
	defer log.close()
	scratch := filepath.Join(c.pod.dir, "containers", name)
	root, err := sandbox.NewRoot(attempt.spec.image.Root, scratch)
	if err != nil {
		c.setRunning(attempt, log)
		return c.pod.nodes.failClusterOn(err)
	}
	defer func() { _ = root.Close() }() // If this fails, the layer is removed with the cluster.

	const messageFile = "termination-log"
	messageMount := sandbox.Mount{Source: scratch, SubPath: messageFile, File: true, Target: c.TerminationMessagePath}
	spec := sandbox.Spec{
		Command:  attempt.spec.command,
		Root:     root,
		ReadOnly: c.SecurityContext != nil && ptr.Deref(c.SecurityContext.ReadOnlyRootFilesystem, false),
		Mounts:   append(slices.Clone(attempt.spec.mounts), messageMount),
		Network:  c.pod.network,
		Stdout:   log,
		Stderr:   log,
	}
	process, err := sandbox.Start(spec)
	c.setRunning(attempt, log)
	if err != nil {
		c.afterExit(ctx, attempt, err.Error())
		return fmt.Errorf("unable to start container process: %w", err)
	}
	c.event(corev1.EventTypeNormal, "Started", "Started container "+c.Name)
	c.supervise(ctx, process, spec, log)

	result := attempt.result
	result.ExitCode = int32(process.ExitCode())
	message, _ := sandbox.Tree(scratch).Read(messageFile, maxTerminationMessage)
	result.Message = string(message)
	mayUseLog := c.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError
	if result.Message == "" && result.ExitCode != 0 && mayUseLog {
		result.Message = log.terminationMessage()
	}
	if c.restartsAfter(result.ExitCode) {
		c.afterExit(ctx, attempt, log.terminationMessage())
	}
	return nil
}

// afterExit looks for what a container of a long-running pod lacks, once it has ended by itself for the second time.
func (c *container) afterExit(ctx context.Context, attempt containerAttempt, output string) {
	if attempt.number > 0 && ctx.Err() == nil && !c.givenUp && !isMeantToFinish(c.pod.Pod) {
		c.reportLack(output)
	}
}

// supervise runs the container's postStart hook and its probes, and returns when the process has ended.
// If ctx ends first, it runs the preStop hook, sends SIGTERM, and sends SIGKILL after the pod's grace period.
func (c *container) supervise(ctx context.Context, process *sandbox.Process, spec sandbox.Spec, log *logFile) {
	// alive ends when the process has exited, or must be killed.
	alive, endAlive := context.WithCancel(c.pod.untilKill)
	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() {
		<-process.Done()
		endAlive()
	})
	if !isMeantToFinish(c.pod.Pod) {
		background.Go(func() { c.watchStart(alive, log, endAlive) })
	}
	hooks := cmp.Or(c.Lifecycle, &corev1.Lifecycle{})
	running := runningContainer{container: c, spec: spec}
	background.Go(func() {
		if err := running.runHandler(alive, hooks.PostStart); err != nil {
			if alive.Err() == nil {
				c.event(corev1.EventTypeWarning, "FailedPostStartHook", "PostStartHook failed: "+err.Error())
			}
			endAlive()
			return
		}
		running.runProbes(alive)
	})

	select {
	case <-alive.Done():
	case <-ctx.Done():
		c.event(corev1.EventTypeNormal, "Killing", "Stopping container "+c.Name)
		if err := running.runHandler(alive, hooks.PreStop); err != nil && !errors.Is(err, context.Canceled) {
			c.event(corev1.EventTypeWarning, "FailedPreStopHook", "PreStopHook failed: "+err.Error())
		}
		process.Signal(syscall.SIGTERM)
		<-alive.Done()
	}
	process.Signal(syscall.SIGKILL)
}
