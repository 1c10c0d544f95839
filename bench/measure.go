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

// sample is the measurement of one run of a command.
type sample struct {
	// seconds is the elapsed time.
	seconds float64
	// cpuSeconds is the CPU time of the command and of the children that it waited for. That excludes the control plane.
	cpuSeconds float64
	// processBytes is the peak memory of the command's own process.
	processBytes float64
	// totalBytes is the peak memory of the command together with all its descendants.
	totalBytes float64
}

// measureInTurn measures each command b.runs times, and returns the samples of each, in the order of the commands.
// It alternates the commands, so that a change in the machine's load affects them all alike.
func (b *bench) measureInTurn(ctx context.Context, commands ...[]string) ([][]sample, error) {
	samples := make([][]sample, len(commands))
	for range b.runs {
		for i, command := range commands {
			s, err := measure(ctx, command)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], s)
		}
	}
	return samples, nil
}

// measure runs a command once. It returns an error if the command fails, since the time of a wrong result means nothing.
func measure(ctx context.Context, command []string) (sample, error) {
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout = &output
	cmd.Stderr = &output
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 15 * time.Second
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return sample{}, err
	}
	var s sample
	ended := make(chan error)
	go func() {
		err := cmd.Wait()
		s.seconds = time.Since(start).Seconds()
		s.cpuSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
		ended <- err
	}()
	pid := fmt.Sprint(cmd.Process.Pid)
	ticks := time.Tick(250 * time.Millisecond)
	for {
		select {
		case <-ticks:
			s.processBytes = max(s.processBytes, readProcBytes(pid, "status", "VmHWM:"))
			s.totalBytes = max(s.totalBytes, processTreeBytes(pid))
		case err := <-ended:
			if err != nil {
				lastOutput := output.Bytes()[max(0, output.Len()-4000):]
				return s, fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, lastOutput)
			}
			fmt.Fprintf(os.Stderr, "%6.1f s  %s\n", s.seconds, strings.Join(command, " "))
			return s, nil
		}
	}
}

// processTreeBytes returns the memory that a process and its descendants use now.
// It adds up their proportional set sizes, so that a shared page counts once.
func processTreeBytes(pid string) float64 {
	total := readProcBytes(pid, "smaps_rollup", "Pss:")
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += processTreeBytes(child)
		}
	}
	return total
}

// readProcBytes reads a field in kB from a file under /proc/PID, and returns it in bytes.
// It returns 0 for a process that has just ended.
func readProcBytes(pid, file, field string) float64 {
	text, _ := os.ReadFile(filepath.Join("/proc", pid, file))
	_, rest, _ := strings.Cut(string(text), "\n"+field)
	var kilobytes float64
	_, _ = fmt.Sscan(rest, &kilobytes)
	return kilobytes * 1024
}

// summary describes several samples of one command: their times in seconds, and the highest of their memory peaks.
type summary struct {
	median, fastest, slowest float64
	processBytes, totalBytes float64
}

func summarise(samples []sample) summary {
	var s summary
	var times []float64
	for _, one := range samples {
		times = append(times, one.seconds)
		s.processBytes = max(s.processBytes, one.processBytes)
		s.totalBytes = max(s.totalBytes, one.totalBytes)
	}
	slices.Sort(times)
	n := len(times)
	s.median = (times[(n-1)/2] + times[n/2]) / 2
	s.fastest = times[0]
	s.slowest = times[n-1]
	return s
}
