package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/lifecycle/lifecycle/internal/ordered"
	"github.com/lifecycle/lifecycle/internal/report/timeline"
	"github.com/lifecycle/lifecycle/internal/terminal"
	"github.com/lifecycle/lifecycle/pkg/assert"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/page.js
	pageJS string
	//go:embed page/timeline.js
	timelineJS string
)

// htmlData is all that the page's script shows. The script puts it into text
// nodes only, and the page's policy lets no other script run and nothing load.
type htmlData struct {
	Verdict   assert.Verdict `json:"verdict"`
	Tally     string         `json:"tally"`
	Remarks   []string       `json:"remarks,omitempty"`
	Columns   [][]string     `json:"columns,omitempty"`
	Rows      []gridRow      `json:"rows,omitempty"`
	Scenarios []htmlScenario `json:"scenarios,omitempty"`
}

type htmlScenario struct {
	Name        string               `json:"name"`
	Verdict     assert.Verdict       `json:"verdict"`
	Word        string               `json:"word"`
	Headline    string               `json:"headline"`
	Platform    string               `json:"platform"`
	Seconds     float64              `json:"seconds"`
	Description string               `json:"description,omitempty"`
	Error       string               `json:"error,omitempty"`
	Reasons     []string             `json:"reasons,omitempty"`
	Unchecked   []string             `json:"unchecked,omitempty"`
	Groups      []htmlGroup          `json:"groups,omitempty"`
	Lifecycles  []*timeline.Timeline `json:"lifecycles,omitempty"`
}

type htmlGroup struct {
	Check       string          `json:"check"`
	Severity    assert.Severity `json:"severity"`
	Subject     string          `json:"subject"`
	Tags        string          `json:"tags,omitempty"`
	Message     string          `json:"message"`
	Consequence bool            `json:"consequence,omitempty"`
	Minor       bool            `json:"minor,omitempty"`
	Findings    []htmlFinding   `json:"findings"`
}

type htmlFinding struct {
	Object   string         `json:"object"`
	Evidence []string       `json:"evidence,omitempty"`
	Advice   string         `json:"advice,omitempty"`
	Edit     []string       `json:"edit,omitempty"`
	Spot     *timeline.Spot `json:"spot,omitempty"`
}

func (r *Report) writeHTML(w io.Writer) error {
	data, err := json.Marshal(r.htmlData()) // escapes "<", so nothing in it can end the element
	if err != nil {
		return err
	}
	page, err := template.New("page").Parse(pageHTML)
	if err != nil {
		return err
	}
	// A browser hashes the text after turning CRLF, which a checkout may have made, into LF.
	style := strings.ReplaceAll(pageCSS, "\r", "")
	script := strings.ReplaceAll(timelineJS+pageJS, "\r", "")
	return page.Execute(w, struct {
		Title, Policy string
		Style         template.CSS
		Data, Script  template.JS
	}{
		Title:  r.tally(),
		Policy: fmt.Sprintf("default-src 'none'; base-uri 'none'; img-src data:; style-src %s; script-src %s", policyHash(style), policyHash(script)),
		Style:  template.CSS(style),
		Data:   template.JS(terminal.EscapeJSON(string(data))),
		Script: template.JS(script),
	})
}

func policyHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func (r *Report) htmlData() htmlData {
	data := htmlData{Verdict: r.Verdict(), Tally: r.tally(), Remarks: r.remarks()}
	if g := r.grid(); g != nil {
		for _, column := range g.columns {
			data.Columns = append(data.Columns, column.parts())
		}
		data.Rows = g.rows
	}
	for i := range r.Scenarios {
		data.Scenarios = append(data.Scenarios, r.Scenarios[i].html())
	}
	return data
}

func (s *Scenario) html() htmlScenario {
	h := htmlScenario{
		Name: s.Name, Verdict: s.Verdict, Word: s.word(), Headline: s.headline(), Platform: s.platform().String(),
		Seconds: s.Seconds, Error: s.Error, Reasons: s.Reasons, Unchecked: ordered.Without(s.Unchecked, s.Reasons),
	}
	if s.Recording != nil {
		h.Description = s.Recording.Description
		h.Lifecycles = timeline.New(s.Recording, s.Findings)
	}
	for _, g := range s.groups() {
		first := g.first()
		hg := htmlGroup{
			Check: first.Check, Severity: first.Severity, Subject: g.subject(), Tags: g.allTags(),
			Message: first.Message, Consequence: g.cause != "", Minor: g.minor(),
		}
		for _, f := range g.findings {
			advice, edit := fix(f)
			hg.Findings = append(hg.Findings, htmlFinding{f.Object.String(), f.Evidence, advice, edit, timeline.Locate(h.Lifecycles, f)})
		}
		h.Groups = append(h.Groups, hg)
	}
	return h
}
