package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fence      = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	codeSpan   = regexp.MustCompile("``.*?``|`[^`]*`")
	link       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlugs = regexp.MustCompile(`[^\pL\pN _-]`)
	pageInCode = regexp.MustCompile(`\bdocs/[\w/-]+\.md`)
)

// A checker collects what is wrong with the pages of a tree.
type checker struct {
	t      *testing.T
	tree   fs.FS
	faults []string
}

func (c *checker) read(name string) string {
	text, err := fs.ReadFile(c.tree, name)
	if err != nil {
		c.t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r", "")
}

// files lists the files with an extension at or under root, but for test data and hidden folders.
func (c *checker) files(root, extension string) (names []string) {
	err := fs.WalkDir(c.tree, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != root && (entry.Name() == "testdata" || entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		if path.Ext(name) == extension {
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		c.t.Fatal(err)
	}
	return names
}

// anchors returns those that GitHub gives to a page's headings.
func (c *checker) anchors(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(fence.ReplaceAllString(c.read(page), ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

// checkLinks returns the files and folders that a page links to.
func (c *checker) checkLinks(page string) (targets []string) {
	prose := codeSpan.ReplaceAllString(fence.ReplaceAllString(c.read(page), ""), "")
	for _, match := range link.FindAllStringSubmatch(prose, -1) {
		if strings.Contains(match[1], "://") {
			continue
		}
		name, anchor, _ := strings.Cut(match[1], "#")
		target := page
		if name != "" {
			target = path.Join(path.Dir(page), name)
		}
		if _, err := fs.Stat(c.tree, target); err != nil || anchor != "" && !slices.Contains(c.anchors(target), anchor) {
			c.faults = append(c.faults, page+" has a broken link: "+match[1])
			continue
		}
		targets = append(targets, target)
	}
	return targets
}

// plainLines drops indentation and alignment, and puts a line break on both sides of each line.
func plainLines(code string) string {
	plain := []string{""}
	for line := range strings.Lines(code) {
		plain = append(plain, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(plain, "\n") + "\n"
}

// checkQuotes wants each paragraph of a page's Go code to be whole lines of a Go file that it links to,
// or of one in a folder that it links to.
func (c *checker) checkQuotes(page string, targets []string) {
	var sources []string
	for _, target := range targets {
		for _, name := range c.files(target, ".go") {
			sources = append(sources, plainLines(c.read(name)))
		}
	}
	for _, block := range fence.FindAllStringSubmatch(c.read(page), -1) {
		if block[1] != "go" {
			continue
		}
		for paragraph := range strings.SplitSeq(block[2], "\n\n") {
			quote := plainLines(paragraph)
			if !slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, quote) }) {
				c.faults = append(c.faults, page+" has code that is in no file that it links to:\n"+strings.TrimSpace(paragraph))
			}
		}
	}
}

func check(t *testing.T, tree fs.FS) []string {
	c := &checker{t: t, tree: tree}
	pages := c.files(".", ".md")
	if !slices.Contains(pages, "README.md") {
		t.Fatal("there is no README.md")
	}
	linked := []string{"README.md"}
	for _, page := range pages {
		targets := c.checkLinks(page)
		c.checkQuotes(page, targets)
		linked = append(linked, targets...)
	}
	for _, page := range c.files("docs", ".md") {
		if !slices.Contains(linked, page) {
			c.faults = append(c.faults, "no page links to "+page)
		}
	}
	for _, name := range c.files(".", ".go") {
		for _, page := range pageInCode.FindAllString(c.read(name), -1) {
			if path.Dir(name) != "tests/docs" && !slices.Contains(pages, page) {
				c.faults = append(c.faults, name+" names a missing page: "+page)
			}
		}
	}
	return c.faults
}

func TestLinksResolveAndCodeIsCompiled(t *testing.T) {
	for _, fault := range check(t, os.DirFS("../..")) {
		t.Error(fault)
	}
}

func TestEachKindOfFaultIsFound(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	got := check(t, fstest.MapFS{
		"README.md": file("[a](docs/a.md#the-api-1) [b](docs/a.md#gone) [c](gone.md) `f[T](x)` [d](main.go)\n" +
			"```go\nx  := 1\n\ny := 2\n\nz := 3\n```\n"),
		"docs/a.md":    file("## The `API`, 1\n```sh\n# gone\n```\n"),
		"docs/lost.md": file(""),
		"main.go":      file("// See docs/gone.md.\n\tx := 1\n\ty := 22\n"),
		"other.go":     file("z := 3\n"),
	})
	want := []string{
		"README.md has a broken link: docs/a.md#gone",
		"README.md has a broken link: gone.md",
		"README.md has code that is in no file that it links to:\ny := 2",
		"README.md has code that is in no file that it links to:\nz := 3",
		"no page links to docs/lost.md",
		"main.go names a missing page: docs/gone.md",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
