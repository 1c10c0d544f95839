// Package terminal detects the size and colour support of an output, and makes
// untrusted text, such as a chart's or a hook's, safe to print on it.
package terminal

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Screen describes what an output can show. The zero value describes a pipe or a file.
type Screen struct {
	// Width and Height are in characters. They are zero unless the output is a terminal that can move its cursor.
	Width, Height int
	Colour        bool
}

// Detect returns what w can show. It honours NO_COLOR, CLICOLOR_FORCE and TERM=dumb.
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

// Style is a text style, written as the parameters of the ANSI escape sequence that selects it.
type Style string

// These styles use only the eight basic colours, which are legible in every terminal theme.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Paint passes text through CleanLine, and applies the style if the screen has colour.
func (s Screen) Paint(style Style, text string) string {
	text = CleanLine(text)
	if !s.Colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}
