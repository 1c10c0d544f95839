package terminal

import (
	"io"
	"testing"
)

func TestClean(t *testing.T) {
	for input, want := range map[string]string{
		"naïve 日本 a::b":          "naïve 日本 a::b",
		"\x1b[2J\u009b2J\a":      `\x1b[2J\x9b2J\x07`,
		"ok\rfail\r\nnext\tcell": `ok\x0dfail` + "\nnext    cell",
		"a\u202eb\xff":           `a\u202eb` + "\ufffd",
		"x\n \t::error::y":       "x\n     :\\:error::y",
		"x ###[group] ##vso[a]":  `x ###\[group] ##\vso[a]`,
	} {
		if got := Clean(input); got != want || Clean(got) != got {
			t.Errorf("Clean(%q) = %q, and then %q; want %q", input, got, Clean(got), want)
		}
	}
	if got := CleanLine("a\nb\r\nc"); got != "a b c" {
		t.Errorf("CleanLine gives %q", got)
	}
}

func TestCut(t *testing.T) {
	if got := Truncate("日本語", 3) + Truncate("日本語です", 3); got != "日本語日本…" {
		t.Errorf("got %q", got)
	}
}

func TestColour(t *testing.T) {
	for _, c := range []struct{ force, no, want string }{{"", "", "x"}, {"1", "", "\x1b[31mx\x1b[0m"}, {"1", "1", "x"}} {
		t.Setenv("CLICOLOR_FORCE", c.force)
		t.Setenv("NO_COLOR", c.no)
		if got := Detect(io.Discard).Paint(Red, "x"); got != c.want {
			t.Errorf("CLICOLOR_FORCE=%q NO_COLOR=%q gives %q", c.force, c.no, got)
		}
	}
}
