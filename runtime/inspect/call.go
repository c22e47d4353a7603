package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/wal/errs"
)

// callTime bounds the work of a call, and then again the sending of its answer.
const callTime = 10 * time.Second

// calls has the API, by the last part of the path. One that returns an error has written nothing.
var calls = map[string]func(*call) error{
	"info": (*call).info, "rows": (*call).rows, "count": (*call).count,
	"history": (*call).history, "changes": (*call).changes, "watch": (*call).watch, "follow": (*call).follow,
}

var (
	errBadRequest = errors.New("bad request")
	errHidden     = errors.New("hidden")
	errBusy       = errors.New("busy")
)

// A call is one request to the API.
type call struct {
	*handler
	w          http.ResponseWriter
	ctx        context.Context // ends when the client leaves
	parameters url.Values
	isHead     bool
}

func (h *handler) serveCall(w http.ResponseWriter, r *http.Request, answer func(*call) error) {
	select {
	case h.busy <- struct{}{}:
		defer func() { <-h.busy }()
	default:
		fail(w, http.StatusServiceUnavailable, fmt.Errorf("%d requests are under way already", maxRequests))
		return
	}
	parameters, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		fail(w, http.StatusBadRequest, err)
		return
	}
	if err := answer(&call{h, w, r.Context(), parameters, r.Method == http.MethodHead}); err != nil {
		fail(w, statusOf(err), err)
	}
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errBadRequest), errors.Is(err, errs.ErrInvalidKey), errors.Is(err, errs.ErrTooLarge), errors.Is(err, errors.ErrUnsupported):
		return http.StatusBadRequest
	case errors.Is(err, errHidden):
		return http.StatusForbidden
	case errors.Is(err, errs.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, errs.ErrCompacted):
		return http.StatusGone
	case errors.Is(err, errBusy), errors.Is(err, errs.ErrClosed), errors.Is(err, context.DeadlineExceeded):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func fail(w http.ResponseWriter, status int, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	failure := browse.Failure{Error: err.Error()}
	if value, ok := errors.AsType[*browse.ValueError](err); ok {
		failure.Parameter, failure.Place = value.Parameter, value.Place
	}
	_ = encode(w, failure) // the client may have gone
}

// encode leaves text as it is, so that the command prints the same for a URL as for a directory. The
// answer's headers keep a browser from reading it as a page.
func encode(w io.Writer, answer any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(answer)
}

// limitSending keeps a client that has stopped reading from holding the call for ever.
func (c *call) limitSending() {
	_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(callTime)) // not every writer has deadlines
}

func (c *call) reply(answer any) error {
	c.w.Header().Set("Content-Type", "application/json")
	c.limitSending()
	_ = encode(c.w, answer) // the client may have gone
	return nil
}

// request returns what the parameters ask for, unless that would tell of a hidden field.
func (c *call) request() (*table, browse.Request, error) {
	r, err := browse.ParseRequest(c.parameters)
	if err != nil {
		return nil, r, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	var names []string
	for _, t := range c.tables {
		names = append(names, t.plan.Table.Name)
	}
	place, err := browse.Find("table", r.Table, names)
	if err != nil {
		return nil, r, err
	}
	t := c.tables[place]
	number, err := r.IndexNumber(t.plan)
	// Rows can be listed even if their primary key is hidden, as there may be no other way to them.
	if x := t.plan.Indexes[number]; err == nil && t.hides(x) && (number > 0 || r.Narrows()) {
		err = fmt.Errorf("index %s cannot be queried, because it may tell of a field that is %w", x.Name, errHidden)
	}
	return t, r, err
}
