// Package terminal says what an output can show, and makes text from a chart
// safe to print on it.
package terminal

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Screen describes an output. The zero value is a pipe.
type Screen struct {
	// Width and Height are zero unless the cursor can be moved.
	Width, Height int
	Colour        bool
}

// Detect describes w. It honours NO_COLOR, CLICOLOR_FORCE and TERM=dumb.
func Detect(w io.Writer) Screen {
	var s Screen
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		s = Screen{Width: 80, Height: 24, Colour: true}
		if width, height, err := term.GetSize(int(f.Fd())); err == nil && width > 0 && height > 0 {
			s.Width, s.Height = width, height
		}
	}
	if force := os.Getenv("CLICOLOR_FORCE"); force != "" && force != "0" {
		s.Colour = true
	}
	if os.Getenv("NO_COLOR") != "" {
		s.Colour = false
	}
	return s
}

// Style is an SGR parameter list.
type Style string

// The styles. Only the eight basic colours are used, which every theme keeps legible.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Paint returns text as one clean line, in the style if the screen has colour.
func (s Screen) Paint(style Style, text string) string {
	text = CleanLine(text)
	if !s.Colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}
