// Package progress shows what a run is doing: on a terminal as a live line for
// each running scenario, and in a pipe as a plain line for each step.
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
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const frameTime = 125 * time.Millisecond

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// Display is safe for concurrent use. It must be closed.
type Display struct {
	out    io.Writer
	screen func() terminal.Screen // asked for each frame, since a window can be resized
	now    func() time.Time
	total  int
	stop   chan struct{}
	ticker sync.WaitGroup

	mu      sync.Mutex
	running []*task
	done    int
	notice  []byte // what has been written of a notice's current line
	drawn   int    // live lines now on the screen
	closed  bool
}

type task struct {
	name, step string
	start      time.Time
}

// New returns a display on w for a run of total scenarios, or of an unknown number if that is 0.
func New(w io.Writer, total int) *Display {
	d := newDisplay(w, total, func() terminal.Screen { return terminal.Detect(w) }, time.Now)
	if d.Live() {
		d.ticker.Go(d.animate)
	}
	return d
}

func newDisplay(w io.Writer, total int, screen func() terminal.Screen, now func() time.Time) *Display {
	return &Display{out: w, screen: screen, now: now, total: total, stop: make(chan struct{})}
}

// Phase notes that a scenario has begun a phase.
func (d *Display) Phase(scenario string, probe record.Probe, phase record.PhaseName) {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := d.find(scenario)
	if i < 0 {
		i = len(d.running)
		d.running = append(d.running, &task{name: scenario, start: d.now()})
	}
	t := d.running[i]
	t.step = string(phase)
	if probe != "" {
		t.step += " (probe " + string(probe) + ")"
	}
	d.show(t)
}

// Waiting notes what a scenario has been waiting for a while. One that has not begun is only in the queue.
func (d *Display) Waiting(scenario, what string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := d.find(scenario); i >= 0 {
		d.running[i].step = "waiting for " + what
		d.show(d.running[i])
	}
}

func (d *Display) show(t *task) {
	if d.Live() {
		d.print("")
	} else {
		d.print(terminal.CleanLine(t.name+": "+t.step) + "\n")
	}
}

// Done replaces a scenario's live line with its verdict.
func (d *Display) Done(scenario string, verdict judge.Verdict) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.done++
	took := ""
	if i := d.find(scenario); i >= 0 {
		took = fmt.Sprintf(" after %.1fs", d.now().Sub(d.running[i].start).Seconds())
		d.running = slices.Delete(d.running, i, i+1)
	}
	screen := d.screen()
	if screen.Width > 0 && d.total == 1 {
		d.print("") // the report follows at once and says the same
		return
	}
	count := ""
	if d.total > 0 {
		count = fmt.Sprintf("[%d/%d] ", d.done, d.total)
	}
	d.print(fmt.Sprintf("%s%s: %s%s\n", count, terminal.CleanLine(scenario), screen.Paint(report.VerdictStyle(verdict), string(verdict)), took))
}

// Write prints notices above the live lines, a whole line at a time. A line
// that is rewritten after a carriage return, as by a progress bar, is live too.
func (d *Display) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.notice = append(d.notice, p...)
	var text strings.Builder
	for {
		line, rest, whole := bytes.Cut(d.notice, []byte("\n"))
		if !whole {
			break
		}
		text.WriteString(terminal.CleanLine(lastRewrite(line)) + "\n")
		d.notice = rest
	}
	d.print(text.String())
	return len(p), nil
}

// Around takes the live lines away while f prints to the same terminal by
// another way. f must not call the display.
func (d *Display) Around(f func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.emit(d.erase())
	f()
	d.print("")
}

// Close removes the live lines. Later notices are still printed.
func (d *Display) Close() {
	d.mu.Lock()
	if !d.closed {
		d.closed = true
		close(d.stop)
		rest := ""
		if len(d.notice) > 0 {
			rest = terminal.CleanLine(lastRewrite(d.notice)) + "\n"
		}
		d.notice = nil
		d.print(rest)
	}
	d.mu.Unlock()
	d.ticker.Wait()
}

func (d *Display) animate() {
	wait.Until(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.print("")
	}, frameTime, d.stop)
}

// Live reports whether lines are redrawn in place.
func (d *Display) Live() bool { return d.screen().Width > 0 }

func (d *Display) find(scenario string) int {
	return slices.IndexFunc(d.running, func(t *task) bool { return t.name == scenario })
}

// print writes text that stays and then the live lines, in one write so that nothing flickers.
func (d *Display) print(text string) {
	text = d.erase() + text
	if screen := d.screen(); screen.Width > 0 && !d.closed {
		for _, line := range d.liveLines(screen.Height) {
			// With wrapping off, a line of wide characters still takes one row.
			text += "\x1b[?7l" + terminal.Truncate(terminal.CleanLine(line), screen.Width-1) + "\x1b[?7h\n"
			d.drawn++
		}
	}
	d.emit(text)
}

func (d *Display) erase() string {
	if d.drawn == 0 {
		return ""
	}
	up := d.drawn
	d.drawn = 0
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", up)
}

func (d *Display) emit(text string) {
	if text != "" {
		_, _ = io.WriteString(d.out, text) // a run goes on without its progress
	}
}

// liveLines returns fewer lines than the screen has, since the cursor cannot go back past its top.
func (d *Display) liveLines(height int) []string {
	var lines []string
	if len(d.notice) > 0 {
		lines = append(lines, lastRewrite(d.notice))
	}
	shown := d.running[:min(len(d.running), max(height-3, 1))]
	width := 0
	for _, t := range shown {
		width = max(width, len([]rune(t.name)))
	}
	for _, t := range shown {
		age := d.now().Sub(t.start)
		frame := spinner[int(age/frameTime)%len(spinner)]
		lines = append(lines, fmt.Sprintf("%c %-*s  %s  %ds", frame, width, t.name, t.step, int(age.Seconds())))
	}
	if more := len(d.running) - len(shown); more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	return lines
}

func lastRewrite(line []byte) string {
	line = bytes.TrimRight(line, "\r")
	return string(line[bytes.LastIndexByte(line, '\r')+1:])
}
