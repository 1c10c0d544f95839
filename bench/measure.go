package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// sample is one run of a command.
type sample struct {
	seconds float64
	// cpu is the processor time of the command and of what it waited for, which the control plane is not.
	cpu float64
	// processBytes is the command's own peak, and totalBytes the peak with all its descendants.
	processBytes, totalBytes float64
}

// measure fails unless the command succeeds: a wrong verdict has no time.
func measure(ctx context.Context, command []string) (sample, error) {
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 15*time.Second
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return sample{}, err
	}
	var s sample
	ended := make(chan error)
	go func() {
		err := cmd.Wait()
		s.seconds, s.cpu = time.Since(start).Seconds(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
		ended <- err
	}()
	pid := fmt.Sprint(cmd.Process.Pid)
	for ticks := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-ticks:
			s.processBytes = max(s.processBytes, procBytes(pid, "status", "VmHWM:"))
			s.totalBytes = max(s.totalBytes, treeBytes(pid))
		case err := <-ended:
			if err != nil {
				return s, fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, output.Bytes()[max(0, output.Len()-4000):])
			}
			fmt.Fprintf(os.Stderr, "%6.1f s  %s\n", s.seconds, strings.Join(command, " "))
			return s, nil
		}
	}
}

// treeBytes adds up proportional set sizes, which count a shared page once.
func treeBytes(pid string) float64 {
	total := procBytes(pid, "smaps_rollup", "Pss:")
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += treeBytes(child)
		}
	}
	return total
}

// procBytes reads a field that is in kB. A process that has just ended counts as nothing.
func procBytes(pid, file, field string) float64 {
	text, _ := os.ReadFile(filepath.Join("/proc", pid, file))
	_, rest, _ := strings.Cut(string(text), "\n"+field)
	var kilobytes float64
	_, _ = fmt.Sscan(rest, &kilobytes)
	return kilobytes * 1024
}

// summary has the times of several samples, and the greatest memory.
type summary struct {
	median, fastest, slowest float64
	processBytes, totalBytes float64
}

func summarise(samples []sample) summary {
	var s summary
	var times []float64
	for _, one := range samples {
		times = append(times, one.seconds)
		s.processBytes, s.totalBytes = max(s.processBytes, one.processBytes), max(s.totalBytes, one.totalBytes)
	}
	slices.Sort(times)
	n := len(times)
	s.median, s.fastest, s.slowest = (times[(n-1)/2]+times[n/2])/2, times[0], times[n-1]
	return s
}
