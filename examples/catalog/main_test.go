package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/worktable/worktable/examples/catalog/archive"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start serves a copy of the made-up index, and returns its text.
func start(t *testing.T) (s *service, text string) {
	t.Helper()
	sample, err := os.ReadFile("testdata/Packages")
	check(t, err)
	s = &service{db: archive.NewDB(), file: filepath.Join(t.TempDir(), "Packages")}
	s.reloadFrom(t, string(sample))
	return s, string(sample)
}

func (s *service) call(method, url string) (status int, body string) {
	w := httptest.NewRecorder()
	s.handler().ServeHTTP(w, httptest.NewRequest(method, url, nil))
	return w.Code, strings.TrimSpace(w.Body.String())
}

func (s *service) reloadFrom(t *testing.T, text string) (body string) {
	t.Helper()
	check(t, os.WriteFile(s.file, []byte(text), 0o600))
	_, body = s.call("POST", "/reload")
	return body
}

func (s *service) search(t *testing.T, query string) (page archive.Page[archive.Package], names []string) {
	t.Helper()
	if _, body := s.call("GET", "/packages?"+query); json.Unmarshal([]byte(body), &page) != nil {
		t.Errorf("%s: %s", query, body)
	}
	for _, p := range page.Rows {
		names = append(names, p.Name)
	}
	return page, names
}

func TestSearchInPagesOfEverySizeAndBothDirections(t *testing.T) {
	s, _ := start(t)
	for query, names := range map[string]string{
		"q=&min=":                              "inkpot libbase1 libglyph2 orphan quill quill-data snake3 speller",
		"q=Text,+EDITOR":                       "inkpot quill quill-data",
		"q=FRAN%C3%87AIS":                      "speller",
		"q=marmalade":                          "",
		"any=library+text&not=editor":          "libbase1 libglyph2 speller",
		"section=libs&section=text&sort=size":  "speller libglyph2 libbase1",
		"tag=role::program&tag=use::editing":   "inkpot quill",
		"min=450&max=800&sort=size":            "libglyph2 libbase1 snake3",
		"max=0":                                "orphan",
		"maintainer=core+team":                 "libbase1 snake3",
		"depends=libbase1&depends=libglyph2":   "inkpot quill",
		"depends=word-checker":                 "quill",
		"depends=libbase1&sort=email":          "snake3 inkpot libglyph2 quill speller",
		"depends=libbase1&sort=maintainer":     "inkpot libglyph2 snake3 quill speller",
		"maintainer=Editors+Team&q=text&min=1": "quill quill-data speller",
	} {
		want := strings.Fields(names)
		for _, desc := range []bool{false, true} {
			for n := 1; n <= len(want)+1; n++ {
				var got []string
				for token, more := "", true; more; more = token != "" {
					page, names := s.search(t, fmt.Sprintf("%s&desc=%v&n=%d&page=%s", query, desc, n, token))
					if got, token = append(got, names...), page.Next; page.Total != len(want) || len(names) > n {
						t.Fatalf("%s, n=%d: the page is %+v", query, n, page)
					}
				}
				if !slices.Equal(got, want) {
					t.Errorf("%s, desc=%v, n=%d: got %v, want %v", query, desc, n, got, want)
				}
			}
			slices.Reverse(want)
		}
	}
}

func TestAnswers(t *testing.T) {
	s, _ := start(t)
	for url, want := range map[string]string{
		"/facets/section?q=text&n=2":  `[{"Value":"editors","Packages":2},{"Value":"graphics","Packages":1}]`,
		"/facets/tag?section=libs":    `[{"Value":"role::shared-lib","Packages":2}]`,
		"/facets/email?n=1":           `[{"Value":"editors@example.org","Packages":3}]`,
		"/facets/depends?n=2":         `[{"Value":"libbase1","Packages":5},{"Value":"libglyph2","Packages":2}]`,
		"/facets/depends?q=spelling":  `[{"Value":"libbase1","Packages":1}]`,
		"/facets/tag?q=marmalade":     `[]`,
		"/packages/orphan/dependents": `{"Total":0,"Rows":[],"Next":""}`,
		"/packages/snake3/dependents": `{"Total":1,"Rows":[{"Package":"inkpot","On":"snake3","Kind":"Depends"}],"Next":""}`,
		"/packages/snake3": `{"Package":{"Name":"snake3","Version":"3.11-1","Section":"interpreters","Size":800,"Maintainer":"core@example.org",` +
			`"Tags":["role::program"],"Summary":"Interpreter for a scripting language"},"Maintainer":{"Email":"core@example.org","Name":"Core Team"},` +
			`"Dependencies":[{"Package":"snake3","On":"libbase1","Kind":"Depends"}]}`,
	} {
		if status, got := s.call("GET", url); status != http.StatusOK || got != want {
			t.Errorf("%s: %d %s\nwant %s", url, status, got, want)
		}
	}
}

func TestBadRequestsAreNamed(t *testing.T) {
	s, _ := start(t)
	first, _ := s.search(t, "n=1")
	for url, want := range map[string]string{
		"/packages/nothing":                      `404 "nothing": there is no such package`,
		"/packages?sort=age":                     `400 sort is "age"`,
		"/packages?sektion=libs":                 `400 parameter "sektion"`,
		"/packages?min=1MB":                      `400 parameter "min"`,
		"/packages?n=1001":                       `400 parameter "n"`,
		"/packages?desc=down":                    `400 parameter "desc"`,
		"/packages?q=100%":                       "400 invalid URL escape",
		"/packages?page=x":                       "token is damaged",
		"/packages?desc=true&page=" + first.Next: "opposite direction",
		"/facets/colour":                         `400 the facet is "colour"`,
	} {
		if status, body := s.call("GET", url); !strings.Contains(fmt.Sprint(status, " ", body), want) {
			t.Errorf("%s: %d %s, want %s", url, status, body, want)
		}
	}
}

func TestAReloadWritesOnlyWhatDiffers(t *testing.T) {
	s, text := start(t)
	newer := strings.NewReplacer("Package: speller", "Package: proofer", "Version: 3.11-1", "Version: 3.12-1").Replace(text)
	const want = `{"Maintainers":{"Inserted":0,"Updated":0,"Deleted":0},"Packages":{"Inserted":1,"Updated":1,"Deleted":1},` +
		`"Dependencies":{"Inserted":1,"Updated":0,"Deleted":1}}`
	if got := s.reloadFrom(t, newer); got != want {
		t.Errorf("got %s", got)
	}
	if got := s.reloadFrom(t, "Package: a\nVersion: 1\noops\n"); !strings.Contains(got, "Packages: line 3") {
		t.Errorf("a bad file gives %s", got)
	}
	if _, got := s.search(t, "depends=libbase1"); strings.Join(got, " ") != "inkpot libglyph2 proofer quill snake3" {
		t.Errorf("afterwards the dependents are %v", got)
	}
}

func TestASearchSeesOneIndexDuringReloads(t *testing.T) {
	s, text := start(t)
	other := strings.NewReplacer("Package: speller", "Package: proofer", "core@", "base@", "Package: orphan", "Package: ward\nDepends: libbase1").Replace(text)
	var readers sync.WaitGroup
	defer readers.Wait()
	reloading, stop := context.WithCancel(t.Context())
	defer stop()
	readers.Go(func() {
		for more := true; more; more = reloading.Err() == nil {
			page, names := s.search(t, "depends=libbase1&sort=maintainer")
			got := fmt.Sprint(page.Total, names)
			if got != "5 [inkpot libglyph2 snake3 quill speller]" && got != "6 [ward inkpot libglyph2 snake3 proofer quill]" {
				t.Errorf("got %s", got)
				return
			}
		}
	})
	for i := range 200 {
		if got := s.reloadFrom(t, []string{other, text}[i%2]); !strings.Contains(got, `"Packages":{"Inserted":2,`) {
			t.Fatalf("reload %d gives %s", i, got)
		}
	}
}

func TestRunServesFromAStore(t *testing.T) {
	store := t.TempDir()
	for range 2 {
		ctx, stop := context.WithCancel(t.Context())
		printed, out := io.Pipe()
		go func() { _ = out.CloseWithError(run(ctx, out, "127.0.0.1:0", store, "testdata/Packages")) }()
		line, err := bufio.NewReader(printed).ReadString('\n')
		check(t, err)
		response, err := http.Get(strings.TrimSpace(strings.TrimPrefix(line, "8 packages at ")) + "?q=editor")
		check(t, err)
		var page archive.Page[archive.Package]
		check(t, json.NewDecoder(response.Body).Decode(&page))
		check(t, response.Body.Close())
		if page.Total != 3 {
			t.Errorf("the page is %+v", page)
		}
		stop()
		_, err = io.ReadAll(printed)
		check(t, err)
	}
}
