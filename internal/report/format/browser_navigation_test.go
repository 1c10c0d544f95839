//go:build tools

package format

import (
	"archive/zip"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// realRun judges the recording that a bundled scenario made on a real cluster.
func realRun(t *testing.T, name string) report.Scenario {
	t.Helper()
	archive, err := zip.OpenReader("../../../test/released/testdata/bundled-v1.zip")
	must(t, err)
	defer func() { _ = archive.Close() }()
	file, err := archive.Open("recordings/" + name + ".json")
	must(t, err)
	recording, err := record.Read(file)
	must(t, err)
	return report.Judged(judge.Judge(recording, judge.Error), recording)
}

func (p tab) reload() { p.MustReload().MustWaitLoad() }

// openAddress loads another report, at an address that was copied from this one.
func (p tab) openAddress(r *report.Report, hash string) {
	dir := p.t.TempDir()
	must(p.t, WriteDir(dir, r))
	p.MustNavigate("file://" + filepath.Join(dir, "report.html") + hash).MustWaitLoad()
}

func testAddressOfAFinding(t *testing.T, browser *rod.Browser) {
	const object = "Deployment/part-11"
	p := openTab(t, browser, report.New(shop(), crowded()), "light")
	p.MustElementR("nav th a", "operator").MustClick()
	p.MustElementR(".members summary", object).MustClick()
	address := p.eval("location.hash")
	equal(t, "#scenario=operator&finding=namespace-missing/"+object, address)
	p.reload()
	p.wantInView(".marked[open] summary", object)

	// The next night has more scenarios, in another order, and has lost some of the other findings.
	tomorrow := crowded()
	tomorrow.Findings = tomorrow.Findings[4:]
	p.openAddress(report.New(append([]report.Scenario{tomorrow}, hundred().Scenarios...)...), address)
	p.wantInView(".marked[open] summary", object)

	tomorrow.Findings = nil
	p.openAddress(report.New(tomorrow, shop()), address)
	p.MustElementR(".remark", "does not have the finding namespace-missing/"+object)
	p.openAddress(hundred(), address)
	p.MustElementR(".remark", "no scenario named operator")

	p.openAddress(report.New(shop()), "")
	p.click(".permalink")
	p.MustElementR(".marked h3", "rbac-denied")
}

func testShownDiff(t *testing.T, browser *rod.Browser) {
	s := realRun(t, "cleanup-hook-cannot-wait-bug")
	p := openTab(t, browser, report.New(s), "light")
	copied := p.MustElement(".diff").MustEval(`() => {
		getSelection().selectAllChildren(this);
		return getSelection().toString();
	}`).Str()
	lines := strings.Split(strings.TrimSuffix(copied, "\n"), "\n")
	equal(t, findingAt(&s, 0).diff(), lines)
	edit := s.Findings[0].Edits[0]
	removed := slices.Index(lines, "-"+edit.Old[0])
	if removed < 0 || !strings.HasPrefix(edit.Old[0], " ") || lines[removed-1][0] != ' ' || lines[removed+1] != "+"+edit.New[0] {
		t.Errorf("the diff lacks the edit's indentation or its context:\n%s", copied)
	}
}

func testWayToAHooksLog(t *testing.T, browser *rod.Browser) {
	s := realRun(t, "cleanup-cannot-run-twice-bug")
	failed := s.Findings[slices.IndexFunc(s.Findings, func(f judge.Finding) bool { return f.Check == "hook-failed" })]
	p := openTab(t, browser, report.New(s), "light")
	card := p.MustElementR(".finding", "^error hook-failed")
	card.MustElement(".to-timeline").MustClick()
	equal(t, failed.Object.String(), p.MustElement(".row.chosen .name.has-log").MustProperty("title").Str())
	p.click(".row.chosen .name")
	logged := p.MustElement(".details .line.error > :last-child").MustText()
	if !strings.Contains(strings.Join(failed.Evidence, "\n"), logged) {
		t.Errorf("the Job's row shows the error %q, and the finding %q", logged, failed.Evidence)
	}
	card.MustElement(".to-log").MustClick()
	p.wantInView(".line.chosen > :last-child", logged)
}

func testSearchAndVerdict(t *testing.T, browser *rod.Browser) {
	const names = "nav tbody tr:not([hidden]) th"
	p := openTab(t, browser, hundred(), "light")
	p.MustElement("[type=search]").MustInput("CHART-4")
	p.MustElementR(".count", "^10 of 100")
	equal(t, "search", p.eval("document.activeElement.type"))
	p.MustElement(".by-verdict").MustSelect("inconclusive")
	p.MustElementR(".count", "^1 of 100")
	equal(t, []string{"chart-47"}, p.texts(names))
	p.reload()
	equal(t, []string{"chart-47"}, p.texts(names))
}

func testLongKinds(t *testing.T, browser *rod.Browser) {
	recording := shopRecording()
	for _, name := range []string{"clusterpolicyreports.wgpolicyk8s.example.com", "clusterpolicies.wgpolicyk8s.example.com"} {
		recording.Objects = append(recording.Objects, object("CustomResourceDefinition", name, 1, 2))
	}
	p := openTab(t, browser, report.New(judged(result("shop", judge.Fail, denial()), recording)), "light")
	for _, width := range []int{600, 1440} {
		p.MustSetViewport(width, 800, 1, false)
		const cut = `[...document.querySelectorAll(".name")].filter((n) => n.scrollWidth > n.clientWidth).map((n) => n.title)`
		equal(t, "", p.eval(cut))
	}
	equal(t, true, slices.Contains(p.texts(".name"), "CustomResourceDefinition/clusterpolicies.wgpolicyk8s.example.com"))
}

func testReturnAndReload(t *testing.T, browser *rod.Browser) {
	const background = `getComputedStyle(document.body).backgroundColor`
	p := openTab(t, browser, report.New(append(hundred().Scenarios, shop())...), "light")
	p.click(".theme")
	p.MustElement(".by-check").MustSelect("rbac-denied")
	p.MustElementR("nav th a", "^shop$").MustFocus()
	p.Keyboard.MustType(input.Enter)
	p.MustElement(".timeline")
	p.MustNavigateBack()
	p.MustElement(".index")
	equal(t, "shop", p.eval("document.activeElement.textContent"))

	p.Keyboard.MustType(input.Enter)
	p.click(".troubled")
	p.reload()
	equal(t, "rgb(15, 19, 24)", p.eval(background))
	equal(t, "true", p.eval(`document.querySelector(".troubled").checked`))
	p.click(".back")
	equal(t, "rbac-denied", p.MustElement(".by-check").MustProperty("value").Str())
	equal(t, "shop", p.eval("document.activeElement.textContent"))
}
