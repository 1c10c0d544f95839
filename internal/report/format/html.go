package format

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"strings"

	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/dom.js
	domJS string
	//go:embed page/address.js
	addressJS string
	//go:embed page/timeline.js
	timelineJS string
	//go:embed page/scenario.js
	scenarioJS string
	//go:embed page/index.js
	indexJS string
	//go:embed page/main.js
	mainJS string
)

// writeHTML writes one self-contained page. It holds the report as JSON, and a script that builds the page from that.
func writeHTML(w io.Writer, r *report.Report) error {
	// json.Marshal escapes "<", so no text in the report can end the script element.
	data, err := json.Marshal(newHTMLData(r))
	if err != nil {
		return err
	}
	page, err := template.New("page").Parse(pageHTML)
	if err != nil {
		return err
	}
	// A Git checkout may have CRLF line ends. A browser turns them into LF before it checks the policy's hashes.
	style := strings.ReplaceAll(pageCSS, "\r", "")
	script := strings.ReplaceAll(domJS+addressJS+timelineJS+scenarioJS+indexJS+mainJS, "\r", "")
	return page.Execute(w, struct {
		Title, Policy string
		Style         template.CSS
		Data, Script  template.JS
	}{
		Title:  tally(r),
		Policy: contentSecurityPolicy(style, script),
		Style:  template.CSS(style),
		Data:   template.JS(terminal.EscapeJSON(string(data))),
		Script: template.JS(script),
	})
}

// contentSecurityPolicy allows the page's own style and script, and lets the page load nothing.
func contentSecurityPolicy(style, script string) string {
	hashSource := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return "default-src 'none'; base-uri 'none'; img-src data:; " +
		"style-src " + hashSource(style) + "; script-src " + hashSource(script)
}
