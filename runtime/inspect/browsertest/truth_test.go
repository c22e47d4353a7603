package browsertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/worktable/worktable/runtime/inspect"
	"github.com/worktable/worktable/tests/guarded"
)

func only[T any](_ T, err error) error { return err }

// A program serves the page, and can be down for a while.
type program struct {
	*guarded.DB
	url     string
	handler atomic.Pointer[http.Handler] // nil while it is down
}

func run(t *testing.T, pods ...guarded.Pod) *program {
	p := &program{DB: guarded.NewDB()}
	must(t, only(p.Pod.InsertMany(pods)))
	p.restart()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := p.handler.Load()
		if h == nil {
			panic(http.ErrAbortHandler)
		}
		(*h).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.url = server.URL + "/"
	return p
}

func (p *program) restart() { p.handler.Store(new(inspect.Handler(p.DB))) }

func numbered(n int) (pods []guarded.Pod) {
	for i := range n {
		pods = append(pods, guarded.Pod{Name: fmt.Sprintf("p%03d", i), State: []string{"ready", "new"}[i%2]})
	}
	return pods
}

func TestSecretsAreNotOnScreen(t *testing.T) {
	p := run(t)
	must(t, errors.Join(only(p.Token.Insert(guarded.Token{Value: "classified"})), only(p.Grant.Insert(guarded.Grant{Token: "classified"})),
		only(p.Vault.Insert(guarded.Vault{Grants: []string{"classified"}, Password: "classified", Sealed: guarded.Seal("classified")}))))
	b := open(t, strings.Replace(p.url, "//", "//user:password@", 1)+"#table=Vault")
	b.shows("#rows td", "****")
	b.until(`() => !/classified|Sealed|Settings/.test(document.body.textContent) && !/Password|Grants/.test(index.textContent)`)
}

func TestDeletedRowHasItsHistoryAndItsPast(t *testing.T) {
	pod := guarded.Pod{Name: "web", Spec: guarded.Spec{Containers: []guarded.Container{{Name: "log"}, {Name: "app", Image: "v1"}}}}
	p := run(t, pod)
	pod.Spec.Containers[1].Image = "v2"
	must(t, errors.Join(p.Pod.Update(pod), p.Pod.Delete("web")))
	b := open(t, p.url+"#table=Pod&eq=web")
	b.shows("#status", "has been deleted")
	b.shows("#key-history td", `Spec.Containers[1].Image: "v1" → "v2"`)
	b.screenshot("deleted")
	b.fill("at", b.MustElement("#key-history tbody tr:last-child .time").MustText())
	b.press(input.Enter)
	b.shows("#rows td", `"Image":"v1"`)
	b.fill("at", "2026-02-30")
	b.press(input.Enter)
	b.shows("#query #error", "no such date")
}

func TestFollowingTellsTheTruth(t *testing.T) {
	p := run(t, numbered(2)...)
	b := open(t, p.url+"#table=Pod&index=State&eq=ready&follow=true")
	b.shows("#status", "Following")
	must(t, errors.Join(p.Pod.Update(guarded.Pod{Name: "p000", State: "running"}), p.Pod.Update(guarded.Pod{Name: "p001", State: "ready"})))
	b.shows("#changes tr:last-child", "left")
	b.shows("#changes tr:first-child", "entered")

	const commitLines = `(n) => document.querySelectorAll("#plots figure:first-child polyline").length >= n`
	b.until(commitLines, 1)
	p.handler.Store(nil)
	b.shows("#status", "Interrupted")
	b.shows("#connection", "No answer")
	must(t, p.Pod.Delete("p001"))
	p.restart()
	b.shows("#changes tr:first-child", "deleted")
	b.until(`() => changes.tBodies[0].rows.length === 3`)
	b.until(commitLines, 2)
	b.screenshot("follow")

	must(t, only(p.Pod.InsertMany(numbered(40_002)[2:])))
	b.shows("#changes .gap", "19,800 changes")
	b.shows("#changes tbody tr:first-child", "inserted")
	b.MustEval(`() => changes.querySelector(".gap").scrollIntoView({ block: "center" })`)
	b.screenshot("gap")

	b.visit("table=Token&follow=true")
	b.until(`() => document.title.startsWith("Token") && document.getElementById("status").textContent.startsWith("Following")`)
	p.restart()
	b.shows("#changes .gap", "may be missing")
}

func TestSixTabsFollow(t *testing.T) {
	p := run(t)
	var tabs []tab
	for range 6 {
		tabs = append(tabs, open(t, p.url+"#table=Pod&follow=true"))
		tabs[len(tabs)-1].shows("#status", "Following")
	}
	must(t, only(p.Pod.Insert(guarded.Pod{Name: "seen"})))
	for _, b := range tabs {
		b.shows("#changes td", "seen")
	}
	tabs[5].click("#count")
	tabs[5].shows("#status", "1 row in all")
}

func TestFormRowsAndAddressAgree(t *testing.T) {
	p := run(t, numbered(160)...)
	b := open(t, p.url+"#table=pod&index=state&desc=1")
	b.shows("#rows tbody tr:first-child", "p158")
	b.until(`() => index.value === "State" && query.desc.checked && location.hash === "#table=Pod&index=State&desc=true"`)
	b.fill("eq", "new")
	b.click("#count")
	b.shows("#status", "80 rows in all")
	b.shows("#rows tbody tr:first-child", "p159")
	b.visit("table=Nothing")
	b.shows("#notice", "no table")
	b.visit("table=Pod&index=rlp&eq=x")
	b.shows("#notice", "no index")
	for page := 1; page < 3; page++ {
		b.shows("#status", fmt.Sprint("Page ", page))
		b.click("#next")
	}
	b.shows("#status", "Page 3")
	b.MustReload()
	b.shows("#rows tbody tr:first-child", "p100")
	b.shows("#status", "Page 3")
	must(t, only(p.Pod.ByName().Ge("p150").Delete()))
	b.click("#next")
	b.shows("#status", "Page 4 is empty")
	b.click("#previous")
	b.shows("#status", "Page 3")
	b.click("#previous")
	b.shows("#rows tbody tr:first-child", "p050")

	b.MustSetViewport(360, 700, 1, false)
	b.visit("table=Pod&index=Started&from=2026-01-01&to=soon")
	b.shows("#query #error", "write a time")
	b.until(`() => [error, query.to].every((e) => e.getBoundingClientRect().top >= 0 && e.getBoundingClientRect().bottom <= 700)`)
	b.screenshot("mistake")
}

func TestAwkwardKeysAndRows(t *testing.T) {
	deep := json.RawMessage(strings.Repeat("[", 9000) + `"bottom"` + strings.Repeat("]", 9000))
	p := run(t, guarded.Pod{State: "empty"}, guarded.Pod{Name: "\xff", State: "binary", Digest: []byte("abc")},
		guarded.Pod{Name: "\ufffd", State: "other", IP: net.ParseIP("10.1.2.3")}, guarded.Pod{Name: strings.Repeat("k", 4000), State: "long", Raw: deep})
	b := open(t, p.url)
	b.shows("#tables td", "Pod")
	for _, c := range [][4]string{
		{"Name&eq=", `""`, "empty", `{"Name":""`}, {"Digest&eq=", "YWJj", "binary", `{"Name":{"base64":"/w=="}`},
		{"IP&prefix=", "10.1", "other", `"State":"other"`}, {"State&eq=", "long", "long", `{"Name":"kkk`},
	} {
		b.visit("table=Pod&index=" + c[0] + c[1])
		b.until(`(state) => rows.checkVisibility() && rows.tBodies[0].rows.length === 1 && rows.tBodies[0].rows[0].cells[3].textContent === state`, c[2])
		b.click("#rows button")
		b.shows("#history td", c[3])
	}
	b.shows("#detail-row", "bottom")
	b.until(`() => detail.scrollWidth <= detail.clientWidth && document.getElementById("detail-title").clientHeight < 50`)
	b.until(`() => { detail.scrollTop = detail.scrollHeight; return detail.querySelector("button").getBoundingClientRect().top > 0 }`)
	b.screenshot("long")
	b.press(input.Escape)

	b.MustEval(`() => { const later = setTimeout; window.setTimeout = (f, ms) => later(() => { f(); window.waited ||= ms === 400 }, ms) }`)
	word := b.MustElement("#rows tbody td:nth-child(4)").MustScrollIntoView().MustShape().Box()
	must(t, errors.Join(b.Mouse.MoveTo(proto.Point{X: word.X + 20, Y: word.Y + word.Height/2}), b.Mouse.Click(proto.InputMouseButtonLeft, 2)))
	b.until(`() => window.waited && String(getSelection()).trim() === "long" && !detail.open`)
}
