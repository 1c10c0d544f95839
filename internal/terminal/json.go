package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// WriteJSON writes indented JSON that is safe to print.
func WriteJSON(w io.Writer, v any) error {
	var raw strings.Builder
	encoder := json.NewEncoder(&raw)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := io.WriteString(w, EscapeJSON(raw.String()))
	return err
}

// EscapeJSON escapes what JSON allows but a terminal or a CI runner would act
// on. Such characters stand only inside strings, whose values stay the same.
func EscapeJSON(text string) string {
	var safe strings.Builder
	var last rune
	for _, r := range text {
		if r != '\n' && Acts(r) || r == '#' && last == '#' {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
		last = r
	}
	return safe.String()
}
