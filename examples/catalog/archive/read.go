package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// ReadFile reads a Packages file, which may be compressed with gzip.
func ReadFile(path string) (Index, error) {
	file, err := os.Open(path)
	if err != nil {
		return Index{}, err
	}
	index, err := Read(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return Index{}, fmt.Errorf("%s: %w", path, err)
	}
	return index, nil
}

// Read is ReadFile for an open file. Of several packages with one name, it keeps the highest version, as apt does.
func Read(file io.Reader) (index Index, err error) {
	if file, err = text(file); err != nil {
		return Index{}, err
	}
	byName := map[string]Details{}
	err = eachStanza(file, func(s stanza) error {
		d, err := detailsOf(s)
		if other, ok := byName[d.Package.Name]; !ok || compareVersions(d.Package.Version, other.Package.Version) > 0 {
			byName[d.Package.Name] = d
		}
		return err
	})
	if err != nil {
		return Index{}, err
	}
	if len(byName) == 0 {
		return Index{}, errors.New("the file has no packages")
	}
	known := map[string]bool{"": true}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		d := byName[name]
		index.Packages, index.Dependencies = append(index.Packages, d.Package), append(index.Dependencies, d.Dependencies...)
		if !known[d.Maintainer.Email] { // one address can come with several spellings of the name
			known[d.Maintainer.Email], index.Maintainers = true, append(index.Maintainers, d.Maintainer)
		}
	}
	return index, nil
}

// maxValue keeps every value well within the size of a key.
const maxValue = 1000

// A fieldReader takes values from a stanza, and keeps the first error.
type fieldReader struct {
	stanza
	err error
}

func (r *fieldReader) field(name string) field { return r.fields[strings.ToLower(name)] }

// check says what a field's value must be, unless it is that.
func (r *fieldReader) check(ok bool, name, value, want string) {
	if !ok && r.err == nil {
		r.err = fmt.Errorf("line %d: %s must be %s, not %.60q", cmp.Or(r.field(name).line, r.line), name, want, value)
	}
}

func (r *fieldReader) bounded(name, value string) string {
	r.check(len(value) <= maxValue, name, value, "at most "+strconv.Itoa(maxValue)+" bytes")
	return value
}

// first returns the first line of a field, or "".
func (r *fieldReader) first(name string) string {
	if lines := r.field(name).lines; lines != nil {
		return r.bounded(name, lines[0])
	}
	return ""
}

// list returns the items between any of the separators.
func (r *fieldReader) list(name, separators string) (items []string) {
	for item := range strings.FieldsFuncSeq(strings.Join(r.field(name).lines, ""), func(c rune) bool { return strings.ContainsRune(separators, c) }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, r.bounded(name, item))
		}
	}
	return items
}

func detailsOf(s stanza) (d Details, err error) {
	r := fieldReader{stanza: s}
	p := Package{
		Name: r.first("Package"), Version: r.first("Version"), Section: r.first("Section"),
		Summary: r.first("Description"), Tags: r.list("Tag", ","),
	}
	r.check(isName(p.Name), "Package", p.Name, "a package's name")
	r.check(p.Version != "", "Version", p.Version, "given")
	if size := r.first("Installed-Size"); size != "" {
		p.Size, err = strconv.ParseInt(size, 10, 64)
		r.check(err == nil && p.Size >= 0, "Installed-Size", size, "a number of KiB")
	}
	d.Maintainer = maintainerOf(r.first("Maintainer"))
	p.Maintainer = d.Maintainer.Email
	for _, kind := range []string{"Pre-Depends", "Depends", "Recommends"} {
		for _, item := range r.list(kind, ",|") {
			on := item[:strings.IndexAny(item+" ", " \t(:[<")] // a version or an architecture may follow
			r.check(isName(on), kind, item, "a list of packages")
			d.Dependencies = append(d.Dependencies, Dependency{p.Name, on, kind})
		}
	}
	// Of several dependencies on one name, the strongest stays.
	slices.SortStableFunc(d.Dependencies, func(a, b Dependency) int { return strings.Compare(a.On, b.On) })
	d.Dependencies = slices.CompactFunc(d.Dependencies, func(a, b Dependency) bool { return a.On == b.On })
	d.Package = p
	return d, r.err
}

func isName(text string) bool {
	return text != "" && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789+-._") == ""
}

// maintainerOf reads the first "Name <address>" of a field. Real indexes have names that net/mail refuses, and
// maintainers with only a name or only an address, which then serves as both.
func maintainerOf(text string) Maintainer {
	name, rest, _ := strings.Cut(text, "<")
	email, _, _ := strings.Cut(rest, ">")
	name = strings.Trim(name, `" `)
	return Maintainer{Email: strings.ToLower(cmp.Or(email, name)), Name: cmp.Or(name, email)}
}
