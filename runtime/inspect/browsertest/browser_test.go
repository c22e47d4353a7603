package browsertest

import (
	"flag"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
)

var screenshots = flag.String("screenshots", "", "save screenshots in this `folder`")

// A tab is the page in a browser. Its steps panic if they fail, and wait for what they expect.
type tab struct {
	*rod.Page
	t *testing.T
}

// browser is shared by the tests, since starting one takes longer than most of them.
var browser *rod.Browser

func TestMain(m *testing.M) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		log.Fatalf("these tests need Chromium: %v", err)
	}
	process := launcher.New().Bin(path).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("no-first-run").Set("disable-sync").
		Set("disable-background-networking").Set("disable-component-update").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	browser = rod.New().ControlURL(process.MustLaunch()).MustConnect()
	defer process.Cleanup()
	defer browser.MustClose()
	m.Run()
}

// open opens a tab. At the end of the test it checks that the page threw nothing, opened no alert,
// and asked for nothing outside its own address.
func open(t *testing.T, address string) tab {
	page := browser.MustPage().Timeout(5*time.Minute).MustSetViewport(1200, 720, 1, false)
	own := withoutPassword(strings.Split(address, "#")[0])

	var mu sync.Mutex
	var problems []string
	note := func(problem string) {
		mu.Lock()
		defer mu.Unlock()
		problems = append(problems, problem)
	}
	go page.EachEvent(
		func(e *proto.RuntimeExceptionThrown) { note("exception: " + e.ExceptionDetails.Exception.Description) },
		func(e *proto.PageJavascriptDialogOpening) { note("alert: " + e.Message) },
		func(e *proto.NetworkRequestWillBeSent) {
			if !strings.HasPrefix(withoutPassword(e.Request.URL), own) && !strings.HasPrefix(e.Request.URL, "data:") {
				note("request for " + e.Request.URL)
			}
		},
	)()
	t.Cleanup(func() {
		page.MustClose()
		mu.Lock()
		defer mu.Unlock()
		for _, problem := range problems {
			t.Error(problem)
		}
	})
	return tab{page.MustNavigate(address), t}
}

func withoutPassword(address string) string { return strings.Replace(address, "user:password@", "", 1) }

// until waits for a JavaScript function to give true.
func (b tab) until(function string, args ...any) {
	b.t.Helper()
	if err := b.Timeout(30 * time.Second).Wait(rod.Eval(function, args...)); err != nil {
		b.t.Fatalf("%s of %q: %v; the page says:\n%.2000s", function, args, err, b.MustElement("body").MustText())
	}
}

// shows waits until a visible element has a text.
func (b tab) shows(selector, text string) {
	b.t.Helper()
	b.until(`(selector, text) => [...document.querySelectorAll(selector)].some((e) => e.checkVisibility() && e.textContent.includes(text))`,
		selector, text)
}

func (b tab) press(keys ...input.Key) { b.Keyboard.MustType(keys...) }

// tabTo presses Tab until the focus is on an element with a label or text, and so proves that the
// keyboard reaches it.
func (b tab) tabTo(label string) {
	b.t.Helper()
	const focused = `() => { const e = document.activeElement; return e === document.body ? "" : e.ariaLabel ?? (e.labels?.[0] ?? e).textContent.trim() }`
	for range 150 {
		if strings.HasPrefix(b.MustEval(focused).Str(), label) {
			return
		}
		b.press(input.Tab)
	}
	b.t.Fatalf("the keyboard does not reach %q", label)
}

func (b tab) activate(label string) {
	b.t.Helper()
	b.tabTo(label)
	b.press(input.Enter)
}

func (b tab) useScheme(scheme string) {
	features := []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if err := (proto.EmulationSetEmulatedMedia{Features: features}).Call(b); err != nil {
		b.t.Fatal(err)
	}
}

// fill types a text into a box of the form.
func (b tab) fill(name, text string) {
	b.MustEval(`(name) => document.querySelector("input[name=" + name + "]").select()`, name)
	b.MustInsertText(text)
}

func (b tab) click(selector string) {
	b.MustEval(`(selector) => document.querySelector(selector).click()`, selector)
}

// visit goes to another address of the page.
func (b tab) visit(query string) { b.MustEval(`(query) => { location.hash = query }`, query) }

// screenshot saves the screen dark and light, narrow and wide.
func (b tab) screenshot(name string) {
	if *screenshots == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		b.useScheme(scheme)
		b.MustSetViewport(360, 700, 1, false).MustScreenshot(filepath.Join(*screenshots, name+"-"+scheme+"-narrow.png"))
		b.MustSetViewport(1200, 720, 1, false).MustScreenshot(filepath.Join(*screenshots, name+"-"+scheme+".png"))
	}
}
