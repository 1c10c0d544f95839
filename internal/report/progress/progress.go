// Package progress shows what a run is doing. On a terminal, each running scenario has a live line that is redrawn in place.
// In a pipe, each step is printed as a plain line.
package progress

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report/format"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Display prints the progress of a run. It is safe for concurrent use, and it must be closed.
type Display struct {
	out io.Writer
	// screen is called for each frame, because the window can be resized.
	screen func() terminal.Screen
	now    func() time.Time
	// total is the number of scenarios in the run, or 0 if that is unknown.
	total     int
	stop      chan struct{}
	animation sync.WaitGroup

	mu       sync.Mutex
	running  []*task
	finished int
	// partialLine holds what Write has received since the last newline.
	partialLine []byte
	// liveLineCount is the number of live lines that are on the screen now.
	liveLineCount int
	closed        bool
}

// task is a scenario that is running.
type task struct {
	name  string
	step  string
	start time.Time
}

// New returns a display that writes to w. total is the number of scenarios in the run, or 0 if that is unknown.
func New(w io.Writer, total int) *Display {
	d := newDisplay(w, total, func() terminal.Screen { return terminal.Detect(w) }, time.Now)
	if d.Live() {
		d.animation.Go(d.animate)
	}
	return d
}

func newDisplay(w io.Writer, total int, screen func() terminal.Screen, now func() time.Time) *Display {
	return &Display{out: w, screen: screen, now: now, total: total, stop: make(chan struct{})}
}

// Live reports whether the display writes to a terminal, where lines are redrawn in place.
func (d *Display) Live() bool { return d.screen().Width > 0 }

// Phase shows that a scenario has begun a phase. probe is empty for the ordinary lifecycle.
func (d *Display) Phase(scenario string, probe record.Probe, phase record.PhaseName) {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := d.indexOf(scenario)
	if i < 0 {
		i = len(d.running)
		d.running = append(d.running, &task{name: scenario, start: d.now()})
	}
	step := string(phase)
	if probe != "" {
		step += " (probe " + string(probe) + ")"
	}
	d.setStep(d.running[i], step)
}

// Waiting shows what a running scenario has been waiting for. It ignores a scenario that is still in the queue.
func (d *Display) Waiting(scenario, what string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := d.indexOf(scenario); i >= 0 {
		d.setStep(d.running[i], "waiting for "+what)
	}
}

// Done replaces a scenario's live line with its verdict.
func (d *Display) Done(scenario string, verdict judge.Verdict) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.finished++
	duration := ""
	if i := d.indexOf(scenario); i >= 0 {
		duration = fmt.Sprintf(" after %.1fs", d.now().Sub(d.running[i].start).Seconds())
		d.running = slices.Delete(d.running, i, i+1)
	}
	if d.Live() && d.total == 1 {
		d.redraw() // The report follows at once and gives the verdict.
		return
	}
	counter := ""
	if d.total > 0 {
		counter = fmt.Sprintf("[%d/%d] ", d.finished, d.total)
	}
	paintedVerdict := d.screen().Paint(format.VerdictStyle(verdict), string(verdict))
	d.print(fmt.Sprintf("%s%s: %s%s\n", counter, terminal.CleanLine(scenario), paintedVerdict, duration))
}

// Write prints each complete line of p above the live lines. An incomplete line, such as a progress bar
// that rewrites itself after a carriage return, is shown as a live line until its newline arrives.
func (d *Display) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.partialLine = append(d.partialLine, p...)
	var text strings.Builder
	for {
		line, rest, complete := bytes.Cut(d.partialLine, []byte("\n"))
		if !complete {
			break
		}
		text.WriteString(terminal.CleanLine(afterLastCarriageReturn(line)) + "\n")
		d.partialLine = rest
	}
	d.print(text.String())
	return len(p), nil
}

// Around erases the live lines, calls f, and draws them again. That lets f print to the same terminal
// through another stream. f must not call the display.
func (d *Display) Around(f func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.write(d.eraseSequence())
	f()
	d.redraw()
}

// Close removes the live lines. Write still prints after Close.
func (d *Display) Close() {
	d.mu.Lock()
	if !d.closed {
		d.closed = true
		close(d.stop)
		lastLine := ""
		if len(d.partialLine) > 0 {
			lastLine = terminal.CleanLine(afterLastCarriageReturn(d.partialLine)) + "\n"
		}
		d.partialLine = nil
		d.print(lastLine)
	}
	d.mu.Unlock()
	d.animation.Wait()
}

// animate redraws the live lines for each frame, until the display is closed.
func (d *Display) animate() {
	wait.Until(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.redraw()
	}, frameTime, d.stop)
}

func (d *Display) setStep(t *task, step string) {
	t.step = step
	if d.Live() {
		d.redraw()
	} else {
		d.print(terminal.CleanLine(t.name+": "+t.step) + "\n")
	}
}

// indexOf returns the index of a scenario in d.running, or -1.
func (d *Display) indexOf(scenario string) int {
	return slices.IndexFunc(d.running, func(t *task) bool { return t.name == scenario })
}
