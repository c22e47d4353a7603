package inspect_test

import (
	"encoding/json"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worktable/worktable/runtime/inspect"
	"github.com/worktable/worktable/tests/guarded"
)

func TestEveryKeyOpensItsOwnHistory(t *testing.T) {
	db := guarded.NewDB()
	for _, name := range []string{"", `""`, "\xff", "\xfe", "\ufffd", `{"base64":"/w=="}`, " a\n", strings.Repeat("é", 2000)} {
		must(t, only(db.Pod.Insert(guarded.Pod{Name: name})))
	}
	h := inspect.Handler(db)
	for _, row := range page(t, h, "/api/rows?table=Pod").Rows {
		get(t, h, "/api/history?table=Pod&eq="+url.QueryEscape(row.Key[0]), http.StatusOK, `"new":`+string(row.Row))
	}
}

func TestEveryValueThatIsShownCanBeQueried(t *testing.T) {
	db := guarded.NewDB()
	berlin, err := time.LoadLocation("Europe/Berlin")
	must(t, err)
	must(t, only(db.Pod.InsertMany([]guarded.Pod{
		{Digest: []byte("abc"), Short: [3]byte{1, 2, 3}, IP: net.ParseIP("10.1.2.3"), Started: time.Unix(1e9, 5).In(berlin), Place: guarded.Place{Zone: "a, b", Rack: 1}},
		{Name: "\xff", State: "\xff", Digest: []byte("YWJj"), IP: net.IP{10, 10, 0, 1}, Node: netip.MustParseAddr("2001:db8::1"),
			Started: time.Unix(1e12, 0), Place: guarded.Place{Zone: "\xff"}},
	})))
	h := inspect.Handler(db)
	rows := page(t, h, "/api/rows?table=Pod").Rows
	for _, row := range rows {
		var fields map[string]json.RawMessage
		must(t, json.Unmarshal(row.Row, &fields))
		for _, index := range []string{"Name", "State", "Digest", "Short", "IP", "Node", "Started", "Place"} {
			shown := string(fields[index])
			if len(shown) > 2 && shown[0] == '"' {
				must(t, json.Unmarshal(fields[index], &shown))
			}
			found := page(t, h, "/api/rows?table=Pod&shown=true&index="+index+"&eq="+url.QueryEscape(shown)).Rows
			if len(found) != 1 || !slices.Equal(found[0].Key, row.Key) {
				t.Errorf("%s is %s finds %d rows, and should find %q", index, shown, len(found), row.Key)
			}
		}
	}
	get(t, h, "/api/rows?table=Pod&index=Digest&eq=YWJj", http.StatusOK, `"Digest":"WVdKag=="`)
	for query, count := range map[string]string{
		"IP&prefix=10": "2", "IP&prefix=10.1": "1", "IP&prefix=10.1.": "1", "IP&prefix=::ffff:10.1": "1", "IP&prefix=10.8.0.0/13": "1",
		"IP&prefix=10.1.2.3": "1", "IP&prefix=11": "0", "Node&prefix=2001:db8": "1", "Node&prefix=2001": "1", "Node&prefix=2001:db8::": "1",
		"Node&prefix=2001:db9:": "0",
	} {
		get(t, h, "/api/count?table=Pod&index="+query, http.StatusOK, `"count":`+count)
	}
	get(t, h, "/api/count?table=Pod&index=IP&prefix=x", http.StatusBadRequest, "start of an address", `"parameter":"prefix"`)
	get(t, h, "/api/count?table=Pod&index=Started&to=2026-02-30", http.StatusBadRequest, "no such date", `"parameter":"to"`)
}

func TestVeryDeepRowIsAnswered(t *testing.T) {
	db := guarded.NewDB()
	const depth = 9999
	must(t, only(db.Pod.Insert(guarded.Pod{Raw: json.RawMessage(strings.Repeat("[", depth) + strings.Repeat("]", depth))})))
	if rows := page(t, inspect.Handler(db), "/api/rows?table=Pod").Rows; len(rows) != 1 || len(rows[0].Row) < 2*depth {
		t.Errorf("got %d rows", len(rows))
	}
}
