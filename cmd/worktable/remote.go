package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/worktable/worktable/internal/browse"
)

// answerTime is well above what the handler allows itself.
const answerTime = time.Minute

// A remote is the inspect handler of a running program.
type remote struct {
	address string
	header  http.Header
}

func isURL(place string) bool {
	place = strings.ToLower(strings.TrimSpace(place))
	return strings.HasPrefix(place, "http://") || strings.HasPrefix(place, "https://")
}

func headerFlag(flags *flag.FlagSet) http.Header {
	header := http.Header{}
	flags.Func("header", "with a URL, a `'Name: value'` to send, such as a token; may be repeated", func(text string) error {
		name, value, ok := strings.Cut(text, ":")
		if !ok {
			return errors.New("write the name, a colon and the value")
		}
		header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		return nil
	})
	return header
}

// base returns the handler's address, also from one that was copied out of a browser.
func (r remote) base() (*url.URL, error) {
	base, err := url.Parse(strings.TrimSpace(r.address))
	if err != nil || base.Host == "" {
		return nil, usageError{errors.New("the URL should look like http://host:port/path")} // err would quote a password
	}
	base.RawQuery, base.Fragment = "", ""
	return base, nil
}

// get makes one call of the handler's API.
func (r remote) get(ctx context.Context, call string, parameters url.Values, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	return r.read(ctx, call, parameters, func(body *json.Decoder) error { return body.Decode(answer) })
}

// read is get for an answer that may have many values.
func (r remote) read(ctx context.Context, call string, parameters url.Values, decode func(*json.Decoder) error) error {
	base, err := r.base()
	if err != nil {
		return err
	}
	target := base.JoinPath("api", call)
	target.RawQuery = parameters.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	request.Header = r.header.Clone()
	request.Host = r.header.Get("Host") // package http takes it from here alone
	// A redirect leads to a sign-in page at best, and would take the headers along.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }() // it was only read
	body := json.NewDecoder(response.Body)
	var failure browse.Failure
	switch {
	case response.Header.Get(browse.Header) == "":
		return fmt.Errorf("%s answers with status %d, and not as an inspect handler; check the path and any credentials",
			base.Redacted(), response.StatusCode)
	case response.StatusCode == http.StatusOK:
		return decode(body)
	case body.Decode(&failure) == nil:
		return errors.New(printable(failure.Error))
	}
	return fmt.Errorf("%s answers with status %d", base.Redacted(), response.StatusCode)
}

func (t *terminal) remoteInfo(ctx context.Context, program remote, asJSON bool) error {
	base, err := program.base()
	if err != nil {
		return err
	}
	var info browse.Info
	if err := program.get(ctx, "info", nil, &info); err != nil {
		return err
	}
	if asJSON {
		return t.printJSON(info)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "program %s: %s, %s\n", base.Redacted(), count(int64(len(info.Tables)), "table"), count(int64(info.OpenViews), "open view"))
	if info.Stored {
		fmt.Fprintf(&out, "last commit %d, %s on disk; debt: %s of log to checkpoint, %s of dead pages to compact\n",
			info.Event, size(info.DiskBytes), size(info.LogBytes), size(info.CompactionDebt))
	}
	if info.RefusingWrites {
		out.WriteString("THE STORE IS REFUSING WRITES\n")
	}
	for _, table := range info.Tables {
		formatLiveTable(&out, table)
	}
	return t.printf("%s", out.String())
}

func formatLiveTable(out *strings.Builder, t browse.Table) {
	kept := "only in memory"
	if t.Stored {
		kept = "stored"
	}
	fmt.Fprintf(out, "\ntable %s: version %d, %s, %s in %s, %s\n",
		printable(t.Name), t.Version, kept, count(int64(t.Rows), "row"), size(t.RowBytes), count(int64(t.Watchers), "watcher"))
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "\n  FIELD\tTYPE")
	for _, f := range t.Fields {
		fmt.Fprintf(columns, "  %s\t%s\n", printable(f.Name), printable(f.Type))
	}
	fmt.Fprintln(columns, "\n  INDEX\tKIND\tFIELDS\tBACKEND\tENTRIES\tMEMORY")
	for i, x := range t.Indexes {
		kind := indexKind(i == 0, x.Unique)
		if x.Hidden {
			kind += ",hidden"
		}
		var fields []string
		for _, f := range x.Fields {
			fields = append(fields, f.Name)
		}
		fmt.Fprintf(columns, "  %s\t%s\t%s\t%s\t%d\t%s\n",
			printable(x.Name), kind, printable(strings.Join(fields, "+")), printable(x.Backend), x.Entries, size(x.Bytes))
	}
	_ = columns.Flush() // a strings.Builder takes everything
}
