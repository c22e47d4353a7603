// Package browse turns a query that a person typed into one for the engine. It also holds what the
// inspect handler and the command, its client, agree on.
package browse

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// MaxPage is the most rows that one answer of the handler has.
const MaxPage = 1000

// A Request selects rows. Its values are text, as [keyplan.IndexPlan.ParseValue] reads it or a row's JSON has it.
type Request struct {
	Table string
	Index string   // empty for the primary one
	Eq    []string // the values of the index's first fields
	// These bound the next field, unless they are nil. From and To are both in the range.
	From, To, Prefix *string
	Desc             bool
	Shown            bool      // a value with two readings is as a row's JSON has it
	At, Since        time.Time // of the rows, and of the first change; either may be zero
}

// A bound is one of a request's, with its name in a URL.
type bound struct {
	name     string
	relation keyplan.Relation
	value    **string
}

func (r *Request) bounds() []bound {
	return []bound{{"from", keyplan.Ge, &r.From}, {"to", keyplan.Le, &r.To}, {"prefix", keyplan.HasPrefix, &r.Prefix}}
}

func (r *Request) times() map[string]*time.Time {
	return map[string]*time.Time{"at": &r.At, "since": &r.Since}
}
func (r *Request) switches() map[string]*bool {
	return map[string]*bool{"desc": &r.Desc, "shown": &r.Shown}
}

// Values returns the request as the parameters of a URL.
func (r Request) Values() url.Values {
	values := url.Values{"table": {r.Table}, "index": {r.Index}, "eq": r.Eq}
	for name, on := range r.switches() {
		values.Set(name, strconv.FormatBool(*on))
	}
	for name, t := range r.times() {
		if !t.IsZero() {
			values.Set(name, t.UTC().Format(time.RFC3339Nano))
		}
	}
	for _, b := range r.bounds() {
		if *b.value != nil {
			values.Set(b.name, **b.value)
		}
	}
	return values
}

// ParseRequest is the inverse of Values.
func ParseRequest(values url.Values) (r Request, err error) {
	r = Request{Table: values.Get("table"), Index: values.Get("index"), Eq: values["eq"]}
	for _, b := range r.bounds() {
		if values.Has(b.name) {
			*b.value = new(values.Get(b.name))
		}
	}
	for name, on := range r.switches() {
		if *on, err = strconv.ParseBool(values.Get(name)); err != nil && values.Has(name) {
			return r, fmt.Errorf("%s must be true or false", name)
		}
	}
	for name, t := range r.times() {
		if *t, err = ParseTime(values.Get(name)); err != nil && values.Has(name) {
			return r, &ValueError{Parameter: name, Err: fmt.Errorf("%s cannot be %.100q: %w", name, values.Get(name), err)}
		}
	}
	return r, nil
}

// Narrows reports whether the request has any value.
func (r Request) Narrows() bool {
	return len(r.Eq) > 0 || r.From != nil || r.To != nil || r.Prefix != nil
}

// Find returns the place of a name among others, or of the only one that differs in letter case alone.
// what is the kind of thing, for the error.
func Find(what, name string, names []string) (int, error) {
	if i := slices.Index(names, name); i >= 0 {
		return i, nil
	}
	alike := func(other string) bool { return strings.EqualFold(other, strings.TrimSpace(name)) }
	if i := slices.IndexFunc(names, alike); i >= 0 && !slices.ContainsFunc(names[i+1:], alike) {
		return i, nil
	}
	return 0, fmt.Errorf("%s %.100q %w; there are %q", what, name, errs.ErrNotFound, names)
}

// IndexNumber returns the number of the request's index, which may also be named as its method is.
func (r Request) IndexNumber(plan *keyplan.Plan) (int, error) {
	if r.Index == "" {
		return 0, nil
	}
	var names []string
	for _, x := range plan.Indexes {
		names = append(names, x.Name)
	}
	if served := plan.Indexes[0].RefName; served != "" {
		names = append(names, served) // its place wraps round to the primary index
	}
	number, err := Find("index", r.Index, names)
	if err != nil {
		if byMethod, methodErr := Find("index", strings.TrimPrefix(r.Index, "By"), names); methodErr == nil {
			number, err = byMethod, nil
		}
	}
	return number % len(plan.Indexes), err
}
