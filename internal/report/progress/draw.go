package progress

import (
	"bytes"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

// The methods in this file must be called with Display.mu held.

const frameTime = 125 * time.Millisecond

var spinnerFrames = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// These are ANSI escape sequences.
const (
	wrappingOff = "\x1b[?7l"
	wrappingOn  = "\x1b[?7h"
	// eraseLinesAbove takes a number of lines. It moves the cursor up by that many and erases the rest of the screen.
	eraseLinesAbove = "\r\x1b[%dA\x1b[J"
)

// print writes permanent text and draws the live lines below it. It uses a single write, so that nothing flickers.
func (d *Display) print(text string) {
	text = d.eraseSequence() + text
	if screen := d.screen(); screen.Width > 0 && !d.closed {
		for _, line := range d.liveLines(screen.Height) {
			// With wrapping off, a line of wide characters still takes one row.
			text += wrappingOff + terminal.Truncate(terminal.CleanLine(line), screen.Width-1) + wrappingOn + "\n"
			d.liveLineCount++
		}
	}
	d.write(text)
}

// redraw brings the live lines up to date.
func (d *Display) redraw() { d.print("") }

// eraseSequence returns the escape sequence that erases the live lines. The caller must write it.
func (d *Display) eraseSequence() string {
	if d.liveLineCount == 0 {
		return ""
	}
	sequence := fmt.Sprintf(eraseLinesAbove, d.liveLineCount)
	d.liveLineCount = 0
	return sequence
}

func (d *Display) write(text string) {
	if text != "" {
		_, _ = io.WriteString(d.out, text) // A run goes on even if its progress cannot be shown.
	}
}

// liveLines returns the lines to draw. They are fewer than the screen's height,
// because the cursor cannot move above the top of the screen to erase them.
func (d *Display) liveLines(height int) []string {
	const reservedLines = 3 // for the partial line, the "and N more" line and the cursor
	var lines []string
	if len(d.partialLine) > 0 {
		lines = append(lines, afterLastCarriageReturn(d.partialLine))
	}
	shown := d.running[:min(len(d.running), max(height-reservedLines, 1))]
	nameWidth := 0
	for _, t := range shown {
		nameWidth = max(nameWidth, utf8.RuneCountInString(t.name))
	}
	for _, t := range shown {
		age := d.now().Sub(t.start)
		spinner := spinnerFrames[int(age/frameTime)%len(spinnerFrames)]
		lines = append(lines, fmt.Sprintf("%c %-*s  %s  %ds", spinner, nameWidth, t.name, t.step, int(age.Seconds())))
	}
	if more := len(d.running) - len(shown); more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	return lines
}

// afterLastCarriageReturn returns the last version of a line that was rewritten, as a progress bar is.
func afterLastCarriageReturn(line []byte) string {
	line = bytes.TrimRight(line, "\r")
	return string(line[bytes.LastIndexByte(line, '\r')+1:])
}
