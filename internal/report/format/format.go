// Package format writes a report out: as text for a person, as JSON, JUnit and SARIF for programs,
// and as Markdown and HTML for sharing.
//
// Any string in a report may come from a chart. Each writer therefore escapes it, so that it cannot act
// as markup, as a terminal's control sequence or as a command to a CI runner.
package format

import (
	"fmt"
	"io"
	"strings"

	"github.com/lifecycle/lifecycle/internal/report"
)

type format struct {
	name string
	// file is the format's file name in an output folder, or "" if it has no file there.
	file  string
	write func(io.Writer, *report.Report) error
}

var formats = []format{
	{"text", "", writeText},
	{"json", report.JSONFile, writeJSON},
	{"junit", "report.xml", writeJUnit},
	{"sarif", "report.sarif", writeSARIF},
	{"markdown", "report.md", writeMarkdown},
	{"html", "report.html", writeHTML},
}

// Names returns the names of the formats.
func Names() []string {
	var names []string
	for _, f := range formats {
		names = append(names, f.name)
	}
	return names
}

// Write writes a report in the format that has the given name.
func Write(w io.Writer, r *report.Report, name string) error {
	for _, f := range formats {
		if f.name == name {
			return f.write(w, r)
		}
	}
	return fmt.Errorf("unknown format %q: use one of %s", name, strings.Join(Names(), ", "))
}
