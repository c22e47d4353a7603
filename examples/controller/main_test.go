package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFailedTaskIsRetriedLaterAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, start := NewDB(), time.Now()
		var attempts []string
		c := &controller{db, func(page Page, _ bool) error {
			attempts = append(attempts, page.Name+" "+time.Since(start).String())
			if page.Name == "bad" && time.Since(start) < 5*time.Second {
				return errors.New("the disk is away")
			}
			return nil
		}}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go func() { _ = c.plan(ctx) }()
		go func() { _ = c.work(ctx) }()
		for _, name := range []string{"bad", "good"} {
			_, err := db.Page.Insert(Page{Name: name})
			must(t, err)
			time.Sleep(4 * time.Second)
		}
		synctest.Wait()
		if want := []string{"bad 0s", "bad 1s", "bad 3s", "good 4s", "bad 7s"}; !slices.Equal(attempts, want) || db.Task.Len() != 0 {
			t.Errorf("attempts %q and %d tasks left, want %q and none", attempts, db.Task.Len(), want)
		}
	})
}

func TestLongPollWaitsForItsPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := NewDB()
		pages, second := handler(db), strconv.FormatUint(db.Page.Revision()+2, 10)
		call := func(method, path string) *httptest.ResponseRecorder {
			w := httptest.NewRecorder()
			pages.ServeHTTP(w, httptest.NewRequest(method, path, strings.NewReader("text")))
			return w
		}
		time.AfterFunc(time.Second, func() { call("PUT", "/pages/other") })
		time.AfterFunc(2*time.Second, func() { call("PUT", "/pages/a") })
		if got := call("GET", "/pages/a").Body.String(); got != `{"Name":"a","Rev":`+second+`,"Text":"text"}`+"\n" {
			t.Errorf("got %s", got)
		}
		for path, want := range map[string]int{"/pages/a?rev=" + second: 204, "/pages/b?rev=1": 404, "/pages/a?rev=x": 400, "/pages/a.b": 400} {
			if got := call("GET", path).Code; got != want {
				t.Errorf("%s gave %d, want %d", path, got, want)
			}
		}
	})
}

const childDir = "CONTROLLER_TEST_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDir); dir != "" {
		os.Args = []string{"controller", "-dir", dir, "-listen", "127.0.0.1:0"}
		main()
	}
	os.Exit(m.Run())
}

// start runs the program, and returns its URL and a function that kills it.
func start(t *testing.T, dir string) (url string, kill func()) {
	program, err := os.Executable()
	must(t, err)
	child := exec.Command(program)
	child.Env = append(os.Environ(), childDir+"="+dir)
	logged, err := child.StderrPipe()
	must(t, err)
	must(t, child.Start())
	kill = func() { _, _ = child.Process.Kill(), child.Wait() }
	t.Cleanup(kill)
	line, err := bufio.NewReader(logged).ReadString('\n')
	must(t, err)
	go func() { _, _ = io.Copy(io.Discard, logged) }()
	return regexp.MustCompile(`http://\S+`).FindString(line), kill
}

func TestResumesAfterAKill(t *testing.T) {
	dir := t.TempDir()
	site := filepath.Join(dir, "site")
	must(t, os.WriteFile(site, nil, 0o666)) // so that nothing can be published yet
	url, kill := start(t, dir)
	request, err := http.NewRequest("PUT", url+"/pages/hello", strings.NewReader("Hello."))
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	must(t, response.Body.Close())
	kill()

	must(t, os.Remove(site))
	start(t, dir)
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if text, _ := os.ReadFile(filepath.Join(site, "hello.txt")); string(text) == "Hello." {
			return
		}
	}
	t.Fatal("the page was never published")
}
