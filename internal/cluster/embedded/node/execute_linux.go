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

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

const maxTerminationMessage = 4096

// execute runs one attempt in a sandbox and fills in its end. An error means that it never started.
func (c *container) execute(ctx context.Context, plan *plan, number int, begin func(*logFile), end *corev1.ContainerStateTerminated) error {
	name := fmt.Sprint(c.Name, ".", number)
	log := createLog(filepath.Join(c.pod.logDir, name))
	defer log.close()
	scratch := filepath.Join(c.pod.dir, "containers", name)
	root, err := sandbox.NewRoot(plan.image.Root, scratch)
	if err != nil {
		begin(log)
		return c.pod.nodes.ownFault(err)
	}
	defer func() { _ = root.Close() }() // Whatever stays goes with the cluster.

	const messageFile = "termination-log"
	message := sandbox.Mount{Source: scratch, SubPath: messageFile, File: true, Target: c.TerminationMessagePath}
	spec := sandbox.Spec{
		Command: plan.command, Root: root, Network: c.pod.network, Mounts: append(slices.Clone(plan.mounts), message),
		ReadOnly: c.SecurityContext != nil && isTrue(c.SecurityContext.ReadOnlyRootFilesystem),
		Stdout:   log, Stderr: log,
	}
	process, err := sandbox.Start(spec)
	begin(log)
	if err != nil {
		return fmt.Errorf("unable to start container process: %w", err)
	}
	c.event(corev1.EventTypeNormal, "Started", "Started container "+c.Name)
	c.supervise(ctx, process, spec)

	end.ExitCode = int32(process.ExitCode())
	text, _ := sandbox.Tree(scratch).Read(messageFile, maxTerminationMessage)
	end.Message = string(text)
	if end.Message == "" && end.ExitCode != 0 && c.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
		end.Message = log.ending()
	}
	return nil
}

// supervise probes the process, stops it when ctx ends, and returns when it has ended.
func (c *container) supervise(ctx context.Context, process *sandbox.Process, spec sandbox.Spec) {
	// lasts ends with the process, or when it is to be killed.
	lasts, ended := context.WithCancel(c.pod.alive)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	helpers.Go(func() {
		<-process.Done()
		ended()
	})
	hooks := cmp.Or(c.Lifecycle, &corev1.Lifecycle{})
	target := target{container: c, spec: spec}
	helpers.Go(func() {
		if err := target.handle(lasts, hooks.PostStart); err != nil {
			if lasts.Err() == nil {
				c.event(corev1.EventTypeWarning, "FailedPostStartHook", "PostStartHook failed: "+err.Error())
			}
			ended()
			return
		}
		target.watch(lasts)
	})

	select {
	case <-lasts.Done():
	case <-ctx.Done():
		c.event(corev1.EventTypeNormal, "Killing", "Stopping container "+c.Name)
		if err := target.handle(lasts, hooks.PreStop); err != nil && !errors.Is(err, context.Canceled) {
			c.event(corev1.EventTypeWarning, "FailedPreStopHook", "PreStopHook failed: "+err.Error())
		}
		process.Signal(syscall.SIGTERM)
		<-lasts.Done()
	}
	process.Signal(syscall.SIGKILL)
}

func isTrue(b *bool) bool { return b != nil && *b }
