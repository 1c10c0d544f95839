//go:build tools

package format

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var screenshots = flag.String("screenshots", "", "a folder for a screenshot of each page")

func startBrowser(t *testing.T) *rod.Browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		var found bool
		if program, found = launcher.LookPath(); !found {
			t.Fatal("this test needs Chromium or Chrome")
		}
	}
	l := launcher.New().Bin(program).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update")
	address, err := l.Launch()
	must(t, err)
	t.Cleanup(l.Cleanup)
	browser := rod.New().ControlURL(address).NoDefaultDevice().MustConnect()
	t.Cleanup(browser.MustClose)
	return browser
}

// tab is a report open in the browser. When its test ends, it must have logged
// no error, broken no rule of its policy and loaded nothing.
type tab struct {
	*rod.Page
	t *testing.T
}

func openTab(t *testing.T, browser *rod.Browser, r *report.Report, scheme string) tab {
	t.Helper()
	dir := t.TempDir()
	must(t, WriteDir(dir, r))
	fail := func(v any) { t.Fatalf("%v\n%s", v, debug.Stack()) }
	page := browser.MustIncognito().MustPage().Timeout(time.Minute).WithPanic(fail).MustSetViewport(1440, 800, 1, false)
	features := []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	must(t, proto.EmulationSetEmulatedMedia{Features: features}.Call(page))
	page.MustEvalOnNewDocument(`window.troubles = [];
		addEventListener("error", (e) => troubles.push(e.message));
		addEventListener("securitypolicyviolation", (e) => troubles.push(e.violatedDirective))`)
	page.MustNavigate("file://" + filepath.Join(dir, "report.html")).MustWaitLoad()
	p := tab{page, t}
	t.Cleanup(func() {
		equal(t, "", p.eval(`troubles.concat(performance.getEntriesByType("resource").map((r) => r.name)).join()`))
		equal(t, "true", p.eval(`document.documentElement.scrollWidth <= innerWidth`))
		if *screenshots != "" {
			page.MustScreenshot(filepath.Join(*screenshots, filepath.Base(t.Name())+".png"))
		}
		page.MustClose()
	})
	return p
}

func (p tab) eval(expression string) string {
	return p.MustEval("() => String(" + expression + ")").Str()
}

func (p tab) texts(selector string) []string {
	var texts []string
	for _, text := range p.MustEval(`(s) => [...document.querySelectorAll(s)].map((n) => n.textContent)`, selector).Arr() {
		texts = append(texts, text.Str())
	}
	return texts
}

func (p tab) click(selector string) { p.MustElement(selector).MustClick() }

// wantInView checks that an element has the text, and that nothing covers or clips it.
func (p tab) wantInView(selector, text string) {
	p.t.Helper()
	equal(p.t, []string{text}, p.texts(selector))
	equal(p.t, true, p.MustElement(selector).MustEval(`() => {
		const box = this.getBoundingClientRect();
		return this.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
	}`).Bool())
}

// wantNothingClipped checks that each piece of text lies within the window's width, and within its own row and cell.
func (p tab) wantNothingClipped() {
	p.t.Helper()
	equal(p.t, "", p.MustEval(`() => {
		const clipped = [];
		const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
		const range = document.createRange();
		for (let text; text = walker.nextNode();) {
			range.selectNode(text);
			const box = range.getBoundingClientRect();
			for (let up = text.parentElement; up && box.width > 0; up = up.parentElement) {
				const outer = up.getBoundingClientRect();
				if (box.left < outer.left - 1 || box.right > outer.right + 1) clipped.push(text.data + " in " + up.tagName);
			}
		}
		return clipped.slice(0, 5).join("; ");
	}`).Str())
}

func (p tab) bar(object, selector string) *proto.DOMRect {
	return p.MustElement(fmt.Sprintf(`.row:has(.name[title^=%q]) %s`, object, selector)).MustShape().Box()
}

// large has 500 objects, a long log, and a finding in a probe's lifecycle.
func large() *report.Report {
	probe := shopRecording()
	probe.Probe = record.ProbeSlowHook
	for i := range 494 {
		probe.Objects = append(probe.Objects, object("ConfigMap", fmt.Sprint("part-", i), 0.6+float64(i)/300, 2.9+float64(i)/500))
	}
	log := &probe.Containers[0].Log
	for i := range 5000 {
		*log = append(*log, record.Line{At: at(4.5), Text: fmt.Sprint("line ", i+3)})
	}
	recording := shopRecording()
	recording.Probes = []*record.Recording{probe}
	f := denial()
	f.Probe, f.Where = probe.Probe, judge.Where{Lifecycle: 1, UID: "ConfigMap/part-400", Seconds: 4.5, Container: 1, Line: 2500}
	return report.New(judged(result("shop", judge.Fail, f), recording))
}

func TestToolHTML(t *testing.T) {
	browser := startBrowser(t)
	for name, test := range map[string]func(*testing.T, *rod.Browser){
		"timeline": testTimelinePage,
		"dark":     testDarkPage,
		"large":    testLargePage,
		"matrix":   testMatrixPage,
		"narrow":   testNarrowPage,
		"hundred":  testHundredPage,
		"phone":    testPhonePage,
		"compared": testComparedPage,
		"markup":   testMarkupPage,
		"empty":    testEmptyPage,
		"address":  testAddressOfAFinding,
		"diff":     testShownDiff,
		"hook log": testWayToAHooksLog,
		"search":   testSearchAndVerdict,
		"kinds":    testLongKinds,
		"return":   testReturnAndReload,
	} {
		t.Run(name, func(t *testing.T) { test(t, browser) })
	}
}

func testTimelinePage(t *testing.T, browser *rod.Browser) {
	p := openTab(t, browser, report.New(shop()), "light")
	equal(t, []string{"prepare", "install", "uninstall", "settle"}, p.texts(".phase"))
	equal(t, []string{
		"ServiceAccount/shop-cleanup", "Job/shop-cleanup", "Pod/shop-cleanup-x7k2p",
		"StatefulSet/shop", "PersistentVolumeClaim/data-shop-0",
	}, p.texts(".name"))
	account, gap := p.bar("ServiceAccount", ".life"), p.bar("Pod", ".no-serviceaccount")
	if d := account.X + account.Width - gap.X; d < -1 || d > 1 {
		t.Errorf("the pod's red stretch begins %.1f px from where its account ends", d)
	}
	for _, kind := range []string{"denial", "log", "warning"} {
		equal(t, 1, len(p.texts(".row .mark."+kind)))
	}
	p.MustElementR(".phase", "^uninstall").MustClick()
	if zoomed := p.bar("ServiceAccount", ".life"); zoomed.Width < 2*account.Width {
		t.Errorf("zooming made a bar of %.0f px %.0f px", account.Width, zoomed.Width)
	}
	p.click(".reset")
	p.Mouse.MustMoveTo(account.X, p.MustElement(".tick").MustShape().Box().Y+5).MustDown(proto.InputMouseButtonLeft)
	p.Mouse.MustMoveTo(gap.X, 400).MustUp(proto.InputMouseButtonLeft)
	if track, bar := p.bar("ServiceAccount", ".track"), p.bar("ServiceAccount", ".life"); bar.Width < 0.95*track.Width {
		t.Errorf("dragging over a bar made it %.0f of %.0f px", bar.Width, track.Width)
	}
	p.click(".reset")
	p.click(".set-up")
	equal(t, 6, len(p.texts(".name")))
	p.click(".to-timeline")
	p.wantInView(".row.chosen .name", "Job/shop-cleanup")
}

func testDarkPage(t *testing.T, browser *rod.Browser) {
	const background = `getComputedStyle(document.body).backgroundColor`
	p := openTab(t, browser, report.New(shop()), "dark")
	equal(t, "rgb(15, 19, 24)", p.eval(background))
	p.click(".theme")
	equal(t, "rgb(246, 247, 249)", p.eval(background))
	p.click(".theme")
	p.click(".to-log")
	p.wantInView(".line.chosen", "+4.30serror: watch is forbidden")
}

func testLargePage(t *testing.T, browser *rod.Browser) {
	p := openTab(t, browser, large(), "light")
	equal(t, []string{"Probe slow-hook"}, p.texts("option:checked"))
	p.MustElement("select").MustSelect("Install and uninstall")
	equal(t, []string{"5 of 6 objects"}, p.texts(".count"))
	p.click(".to-timeline")
	equal(t, []string{"Probe slow-hook"}, p.texts("option:checked"))
	equal(t, []string{"499 of 500 objects"}, p.texts(".count"))
	p.wantInView(".row.chosen .name", "ConfigMap/part-400")
	p.wantInView(".phase:first-child", "prepare")
	p.MustElement("[type=search]").MustInput("PART-49")
	equal(t, 6, len(p.texts(".name"))) // 49, 490 to 493, and the chosen one
	p.click(".to-log")
	p.wantInView(".line.chosen", "+4.50sline 2500")
}

func testMatrixPage(t *testing.T, browser *rod.Browser) {
	p := openTab(t, browser, matrix(), "light")
	equal(t, []string{"pass", "fail", "pass", "fail", "not run", "pass", "pass", "pass"}, p.texts("nav .verdict"))
	p.click("nav tr:last-child .verdict a")
	p.MustElementR(".intro", "without the scenario's recording")
	equal(t, 0, len(p.texts(".timeline")))
	p.MustNavigateBack()
	p.click("nav .verdict a")
	p.MustElement(".timeline")
	p.click(".back")
	p.MustElement(".index")
	p.MustSetViewport(360, 740, 1, false)
	p.wantNothingClipped()
}

func testNarrowPage(t *testing.T, browser *rod.Browser) {
	r := report.New(append(everything().Scenarios, crowded())...)
	p := openTab(t, browser, r, "light")
	p.MustSetViewport(600, 900, 1, false)
	for i, s := range r.Scenarios {
		if i > 0 {
			p.click(".back")
		}
		p.MustElementR("nav th a", "^"+s.Name+"$").MustClick()
		p.MustElementR("h2", s.Name)
	}
	equal(t, 39, len(p.texts(".members summary")))
}

func testHundredPage(t *testing.T, browser *rod.Browser) {
	const shown = "nav tbody tr:not([hidden])"
	p := openTab(t, browser, hundred(), "light")
	equal(t, 100, len(p.texts(shown)))
	equal(t, "hook-serviceaccount not-created", p.texts(".topic .title")[0])
	p.wantInView(".topic:last-child .title", "what a run could not see") // without scrolling
	row := p.MustElement(`nav tr:has(a[href="#scenario=chart-4"])`)
	equal(t, "hook-dependencynamespace-missing", row.MustElement(".checks").MustProperty("textContent").Str())
	equal(t, "1 hook run in the toolbox, 2 controllers not run, 3 other gaps", row.MustElement(".caveats").MustText())
	p.wantNothingClipped()

	p.MustElement("select").MustSelect("collateral")
	p.MustElementR(".count", "^8 of 100")
	equal(t, 8, len(p.texts(shown)))
	equal(t, []string{"collateral deleted"}, p.texts(".topic .title"))
	p.click(".topic a")
	p.MustElementR("h2", "chart-12")
	p.click(".back")
	p.MustElementR(".count", "^8 of 100")
	p.MustElementR(shown+" .chip", "keep-policy").MustClick()
	p.MustElementR(".count", "^20 of 100") // a note in each 6th, an error in each 16th
	p.MustElement("select").MustSelect("Every check")
	p.MustElementR(".count", "^100 of 100")
}

func testPhonePage(t *testing.T, browser *rod.Browser) {
	p := openTab(t, browser, expanded(hundred(), "all"), "light")
	for _, width := range []int{901, 768, 320, 390} {
		p.MustSetViewport(width, 844, 1, false)
		p.wantNothingClipped()
	}
	p.MustElement("select").MustSelect("dead-webhook")
	p.MustElementR(".count", "^6 of 100")
	p.wantNothingClipped()
}

func testComparedPage(t *testing.T, browser *rod.Browser) {
	p := openTab(t, browser, compared(), "light")
	equal(t, []string{"new error", "error", "inconclusive", "gone", "unconfirmed"}, p.texts(".topic .word"))
	equal(t, []string{"rbac-denied new", "leftover"}, p.texts(".chip"))
	equal(t, []string{"shop (Job/mended)"}, p.texts(".topic:nth-child(4) li"))
}

func testMarkupPage(t *testing.T, browser *rod.Browser) {
	p := openTab(t, browser, markedForms()[2], "light")
	p.MustElementR(".topic .title", "</script><img src=x")
	equal(t, 0, len(p.texts("img")))
	p.click("nav .verdict a")
	p.click(".to-log")
	equal(t, "0", p.eval(`document.querySelectorAll("img, body script:not(body > *)").length`))
	for _, selector := range []string{"h2", ".finding h3", ".row.chosen .name", ".line.chosen"} {
		if text := p.texts(selector)[0]; !strings.Contains(text, "</script><img src=x") {
			t.Errorf("%s shows %q", selector, text)
		}
	}
}

func testEmptyPage(t *testing.T, browser *rod.Browser) {
	equal(t, []string{"No scenario ran"}, openTab(t, browser, report.New(), "light").texts("header .word"))
}
