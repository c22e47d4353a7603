package inspect_test

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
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

// Whatever is typed is answered or refused at its box, and as a row's key it opens that row.
func FuzzTypedValues(f *testing.F) {
	for i, text := range []string{`"a"`, `{"base64":"/w=="}`, "0x00ff", "01:02:03", "::ffff:10.1", "fe80::1%a", `{"unix":1,"nanos":2}`, `{"Zone":"a","Rack":1}`} {
		f.Add(uint8(i), text)
	}
	indexes := []string{"Name", "State", "Digest", "Short", "IP", "Node", "Started", "Place"}
	f.Fuzz(func(t *testing.T, number uint8, text string) {
		db := guarded.NewDB()
		defer func() { must(t, db.Close()) }()
		if only(db.Pod.Insert(guarded.Pod{Name: text})) != nil {
			t.Skip("no key is so long")
		}
		h := inspect.Handler(db)
		for _, box := range []string{"eq", "from", "to", "prefix", "at"} {
			query := url.Values{"table": {"Pod"}, "shown": {"true"}, "index": {indexes[int(number)%len(indexes)]}, box: {text}}
			answer := httptest.NewRecorder()
			h.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/api/rows?"+query.Encode(), nil))
			if answer.Code != http.StatusOK && (answer.Code >= 500 || !strings.Contains(answer.Body.String(), `"parameter":"`+box)) {
				t.Errorf("%v: status %d: %s", query, answer.Code, answer.Body)
			}
		}
		key := page(t, h, "/api/rows?table=Pod").Rows[0].Key[0]
		get(t, h, "/api/count?table=Pod&eq="+url.QueryEscape(key), http.StatusOK, `"count":1`)
	})
}
