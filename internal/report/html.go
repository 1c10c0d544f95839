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

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report/timeline"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/page.js
	pageJS string
	//go:embed page/index.js
	indexJS string
	//go:embed page/timeline.js
	timelineJS string
)

// htmlData is all that the page's script shows. The script puts it into text
// nodes only, and the page's policy lets no other script run and nothing load.
type htmlData struct {
	Verdict   judge.Verdict  `json:"verdict"`
	Tally     string         `json:"tally"`
	Remarks   []string       `json:"remarks,omitempty"`
	Totals    []string       `json:"totals,omitempty"`
	Topics    []htmlTopic    `json:"topics,omitempty"`
	Columns   [][]string     `json:"columns,omitempty"`
	Rows      []gridRow      `json:"rows,omitempty"`
	Scenarios []htmlScenario `json:"scenarios,omitempty"`
}

type htmlTopic struct {
	Label   string         `json:"label"`
	Tone    judge.Severity `json:"tone"`
	Title   string         `json:"title"`
	Gist    string         `json:"gist"`
	Found   int            `json:"found"`
	Fixable string         `json:"fixable"`
	Checks  []string       `json:"checks,omitempty"`
	Leads   bool           `json:"leads,omitempty"`
	Open    bool           `json:"open,omitempty"`
	Parts   []htmlPart     `json:"parts"`
}

type htmlPart struct {
	Name string `json:"name"`
	// Scenario is an index into Scenarios, or -1 for findings that only the baseline has.
	Scenario int `json:"scenario"`
	// Objects are those of such findings, which no scenario's page shows.
	Objects []string `json:"objects,omitempty"`
}

type htmlScenario struct {
	Name        string               `json:"name"`
	Verdict     judge.Verdict        `json:"verdict"`
	Word        string               `json:"word"`
	Headline    string               `json:"headline"`
	Caveats     string               `json:"caveats,omitempty"`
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
	Check       string         `json:"check"`
	Severity    judge.Severity `json:"severity"`
	Subject     string         `json:"subject"`
	Tags        string         `json:"tags,omitempty"`
	Message     string         `json:"message"`
	Consequence bool           `json:"consequence,omitempty"`
	New         bool           `json:"new,omitempty"`
	Minor       bool           `json:"minor,omitempty"`
	Findings    []htmlFinding  `json:"findings"`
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
	script := strings.ReplaceAll(timelineJS+indexJS+pageJS, "\r", "")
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
	data.Totals = ordered.Without([]string{r.changes(), r.repairable()}, []string{""})
	indexes := map[*Scenario]int{}
	for i := range r.Scenarios {
		data.Scenarios = append(data.Scenarios, r.Scenarios[i].html())
		indexes[&r.Scenarios[i]] = i
	}
	for _, t := range r.topics() {
		data.Topics = append(data.Topics, t.html(indexes, r.expands(t)))
	}
	return data
}

func (t *topic) html(indexes map[*Scenario]int, open bool) htmlTopic {
	h := htmlTopic{
		Label: t.label, Tone: t.tone, Title: t.heading(maxTitleRunes), Gist: t.gist(), Found: t.found(), Fixable: t.fixable(),
		Checks: t.checks(), Leads: t.leads, Open: open,
	}
	for _, p := range t.parts {
		i, ran := indexes[p.Scenario]
		part := htmlPart{Name: p.Name, Scenario: i}
		if !ran {
			part.Scenario = -1
			for _, f := range p.findings {
				part.Objects = ordered.Add(part.Objects, p.Findings[f].Object.String())
			}
		}
		h.Parts = append(h.Parts, part)
	}
	return h
}

func (s *Scenario) html() htmlScenario {
	h := htmlScenario{
		Name: s.Name, Verdict: s.Verdict, Word: s.word(), Headline: s.headline(), Caveats: s.caveats(), Platform: s.platform().String(),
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
			Message: first.Message, Consequence: g.cause != "", Minor: g.minor(), New: g.fresh,
		}
		for _, f := range g.findings {
			advice, edit := fix(f)
			hg.Findings = append(hg.Findings, htmlFinding{f.Object.String(), f.Evidence, advice, edit, timeline.Locate(h.Lifecycles, f)})
		}
		h.Groups = append(h.Groups, hg)
	}
	return h
}
