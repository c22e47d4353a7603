package archive

import (
	"bytes"
	"compress/gzip"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sample() string {
	return strings.ReplaceAll(string(must(os.ReadFile("../testdata/Packages"))), "\r", "")
}

func compressed(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return out.String()
}

func TestAFileGivesTheSameRowsHoweverItWasSaved(t *testing.T) {
	clean := sample()
	want := must(Read(strings.NewReader(clean)))
	if len(want.Packages) != 8 || len(want.Maintainers) != 3 || len(want.Dependencies) != 11 {
		t.Fatalf("the index is %+v", want)
	}
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"gzip":               compressed(clean),
		"CRLF":               windows,
		"byte-order mark":    "\ufeff" + clean,
		"all three":          compressed("\ufeff" + windows),
		"UTF-16":             must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)),
		"extra blank lines":  "\n\n" + strings.ReplaceAll(clean, "\n\n", "\n \t\n\n\n") + "\n\n",
		"no last line end":   strings.TrimSpace(clean),
		"trailing spaces":    strings.ReplaceAll(clean, "\n", "  \n"),
		"other letter case":  strings.ReplaceAll(clean, "Package: ", "PACKAGE:"),
		"comments":           "# made up\n" + clean,
		"each package twice": compressed(clean+"\n") + compressed(clean),
	} {
		if got, err := Read(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	const start = "Package: a\nVersion: 1\n"
	whole := compressed(sample())
	for text, want := range map[string]string{
		"\n\n":                                             "no packages",
		"<!DOCTYPE html>\n":                                `line 1: want "Field: value", not "<!DOCTYPE html>"`,
		start + "\n continued: x\n":                        `line 4: want "Field: value"`,
		start + start:                                      "line 3: Package is on line 1 too",
		start + "\nVersion: 2\n":                           "line 4: Package must be a package's name",
		start + "\nPackage: b\n":                           "line 4: Version must be given",
		"Version: 1\nPackage: a/b\n":                       "line 2: Package must be a package's name",
		start + "Installed-Size: 12 MB\n":                  `line 3: Installed-Size must be a number of KiB, not "12 MB"`,
		start + "Depends: b, (>= 1)\n":                     "line 3: Depends must be a list of packages",
		start + "Description: caf\xe9\n":                   "line 3: this is not a line of UTF-8",
		start + "Tag: " + strings.Repeat("x", 5000):        "line 3: Tag must be at most 1000 bytes",
		start + "Note: " + strings.Repeat("x", 2<<20):      "line 3: one package takes more than",
		start + "Note:" + strings.Repeat("\n more", 1<<18): "one package takes more than",
		whole[:len(whole)/2]:                               "unexpected EOF",
		whole[:len(whole)-4]:                               "unexpected EOF",
		"\xfd7zXZ\x00":                                     "compressed with xz",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: the error is %v, want %q", text, err, want)
		}
	}
}

func TestVersionsAreInDebianOrder(t *testing.T) {
	ascending := strings.Fields("0.9 1~~ 1~~a 1~ 1 1-1~bpo 1-1 1-1+b1 1-2 1-10 1a 1+ 1-1-1 1.2 1.10 1.99999999999999999999 2 1:0 2:0 10:0")
	for i, a := range ascending {
		for j, b := range ascending {
			if order := compareVersions(a, b); order < 0 != (i < j) || order > 0 != (i > j) {
				t.Errorf("%s against %s gives %d", a, b, order)
			}
		}
	}
	if order := compareVersions("0:1.01-0", "1.1"); order != 0 {
		t.Errorf("zeros count: %d", order)
	}
}
