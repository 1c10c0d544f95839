package binaries

import (
	"fmt"
	"io"
	"strings"
)

// barWidth is the number of characters in a full progress bar.
const barWidth = 24

// progressBar shows the progress of a download, by counting the bytes that are written to it.
type progressBar struct {
	out  io.Writer
	name string
	// inPlace is true on a terminal, where the bar is redrawn on one line. Elsewhere it gets a line for each quarter.
	inPlace bool
	// done and total are in bytes. total is negative if the size is not known.
	done, total int64
	// shown is the width of the bar that was drawn last.
	shown int
}

// canRedraw reports whether w redraws a line after a carriage return, as a progress.Display on a terminal does.
func canRedraw(w io.Writer) bool {
	display, ok := w.(interface{ Live() bool })
	return ok && display.Live()
}

func (b *progressBar) Write(p []byte) (int, error) {
	b.done += int64(len(p))
	if b.total <= 0 {
		return len(p), nil
	}
	filled := int(b.done * barWidth / b.total)
	switch {
	case filled >= barWidth:
		// finish draws the full bar.
	case b.inPlace && filled > b.shown:
		b.draw(filled, "\r")
	case filled >= b.shown+barWidth/4:
		b.draw(filled, "\n")
	}
	return len(p), nil
}

// finish draws the bar for the last time, and ends its line.
func (b *progressBar) finish() {
	if b.done >= b.total {
		b.shown = barWidth
	}
	b.draw(b.shown, "\n")
}

func (b *progressBar) draw(filled int, lineEnd string) {
	b.shown = filled
	_, _ = fmt.Fprintf(b.out, "  %-23s [%-*s] %3d MB%s", b.name, barWidth, strings.Repeat("=", filled), b.done/1e6, lineEnd)
}
