package format

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
)

type junitSuites struct {
	XMLName  xml.Name      `xml:"testsuites"`
	Name     string        `xml:"name,attr"`
	Tests    int           `xml:"tests,attr"`
	Failures int           `xml:"failures,attr"`
	Errors   int           `xml:"errors,attr"`
	Suites   []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string       `xml:"name,attr"`
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Errors   int          `xml:"errors,attr"`
	Skipped  int          `xml:"skipped,attr"`
	Time     junitSeconds `xml:"time,attr"`
	Cases    []junitCase  `xml:"testcase"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Time    junitSeconds `xml:"time,attr"`
	Failure *junitDetail `xml:"failure"`
	Error   *junitDetail `xml:"error"`
	Skipped *junitDetail `xml:"skipped"`
	Out     *junitDetail `xml:"system-out"`
}

type junitDetail struct {
	Message string `xml:"message,attr,omitempty"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",cdata"`
}

// junitSeconds is written with three decimals, because the schemas for JUnit allow no more.
type junitSeconds float64

func (s junitSeconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", float64(s)), nil }

// writeJUnit writes a test suite for each platform, and a test case for each scenario.
func writeJUnit(w io.Writer, r *report.Report) error {
	doc := junitSuites{Name: "lifecycle"}
	for i := range r.Scenarios {
		s := &r.Scenarios[i]
		suiteName := cmp.Or(s.Platform().String(), doc.Name)
		doc.add(terminal.CleanLine(suiteName), newJUnitCase(s))
	}
	// A CI service reads only the test cases, so an incomplete report needs a case of its own that fails.
	if reasons := r.ReasonsIncomplete(); len(reasons) > 0 {
		detail := &junitDetail{Message: terminal.CleanLine(strings.Join(reasons, " ")), Type: string(judge.Inconclusive)}
		doc.add(doc.Name, junitCase{Name: "the whole run", Error: detail})
	}
	data, err := xml.MarshalIndent(doc, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

func newJUnitCase(s *report.Scenario) junitCase {
	var text printer
	text.printScenario(s)
	detail := &junitDetail{Message: terminal.CleanLine(shortReason(s)), Type: outcomeWord(s), Text: text.String()}
	c := junitCase{Name: terminal.CleanLine(s.Name), Time: junitSeconds(s.Seconds)}
	switch {
	case s.Error != "" || s.Verdict == judge.Inconclusive:
		c.Error = detail
	case s.Verdict == judge.Fail:
		c.Failure = detail
	case s.Verdict == judge.Skipped:
		c.Skipped = &junitDetail{Message: detail.Message}
	default:
		c.Out = &junitDetail{Text: detail.Text}
	}
	return c
}

// add puts a test case into the named suite, which it creates if necessary, and updates the counts.
func (doc *junitSuites) add(suiteName string, c junitCase) {
	i := slices.IndexFunc(doc.Suites, func(s *junitSuite) bool { return s.Name == suiteName })
	if i < 0 {
		i = len(doc.Suites)
		doc.Suites = append(doc.Suites, &junitSuite{Name: suiteName})
	}
	suite := doc.Suites[i]
	c.Class = suiteName
	suite.Cases = append(suite.Cases, c)
	suite.Time += c.Time
	suite.Tests++
	doc.Tests++
	switch {
	case c.Failure != nil:
		suite.Failures++
		doc.Failures++
	case c.Error != nil:
		suite.Errors++
		doc.Errors++
	case c.Skipped != nil:
		suite.Skipped++
	}
}
