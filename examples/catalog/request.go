package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/worktable/worktable/examples/catalog/archive"
)

const defaultRows, maxRows = 50, 1000

// A request is what a URL asks for.
type request struct {
	name   string // in the path
	filter archive.Filter
	sort   string
	paging archive.Paging
}

func parseRequest(from *http.Request) (request, error) {
	r := request{name: from.PathValue("name"), paging: archive.Paging{Rows: defaultRows}}
	parameters, err := url.ParseQuery(from.URL.RawQuery)
	if err != nil {
		return r, err
	}
	for name, values := range parameters {
		// A form sends its empty fields too.
		if values = slices.DeleteFunc(values, func(value string) bool { return value == "" }); len(values) == 0 {
			continue
		}
		if err := r.set(name, values); err != nil {
			return r, fmt.Errorf("parameter %q: %w", name, err)
		}
	}
	return r, nil
}

func (r *request) set(name string, values []string) (err error) {
	text := strings.Join(values, " ")
	switch f := &r.filter; name {
	case "q":
		f.Words = archive.Words(text)
	case "any":
		f.AnyWord = archive.Words(text)
	case "not":
		f.NoWord = archive.Words(text)
	case "section":
		f.Sections = values
	case "tag":
		f.Tags = values
	case "maintainer":
		f.Maintainers = values
	case "depends":
		f.DependsOn = values
	case "min":
		f.MinSize, err = parseSize(text)
	case "max":
		f.MaxSize, err = parseSize(text)
	case "sort":
		r.sort = text
	case "page":
		r.paging.Token = text
	case "desc":
		if r.paging.Desc, err = strconv.ParseBool(text); err != nil {
			return fmt.Errorf("%q is neither true nor false", text)
		}
	case "n":
		if r.paging.Rows, err = strconv.Atoi(text); err != nil || r.paging.Rows < 1 || r.paging.Rows > maxRows {
			return fmt.Errorf("%q is not a number from 1 to %d", text, maxRows)
		}
	default:
		return errors.New("there are only q, any, not, section, tag, maintainer, depends, min, max, sort, page, desc and n")
	}
	return err
}

func parseSize(text string) (*int64, error) {
	size, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return nil, fmt.Errorf("%q is not a number of KiB", text)
	}
	return &size, nil
}
