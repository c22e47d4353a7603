package keyed

import (
	"database/sql"
	"errors"
	"math/big"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

func samplePods() []Pod {
	port := func(n uint16) *uint16 { return &n }
	return []Pod{
		{
			Meta:   Meta{"ns", "a", map[string]string{"App": "Web", "tier": "1"}},
			Spec:   &Spec{"n1", []Container{{"web", port(80), 1}, {"log", port(9), 2}}},
			Limits: map[Address]*int16{{"fr", "nice"}: nil, {"de", "ulm"}: new(int16(5))},
		},
		{Meta: Meta{"ns", "b", map[string]string{"app": "db"}}, Spec: &Spec{"", []Container{{"web", port(443), 0}, {"db", nil, 0}}}},
		{Meta: Meta{"ns", "c", nil}, Groups: map[int8][]string{-1: nil, 3: {"x"}}},
	}
}

func TestPathsMapsAndMethods(t *testing.T) {
	everywhere(t, func(tx *DBTx) error { return insert(tx.Pod, samplePods()...) }, func(t *testing.T, r readers) {
		want := expect(t, func(p Pod) any { return p.Meta.Name })
		want(r.Pod.BySpecNode(), "a")
		want(r.Pod.ByAnyNode(), "c", "b", "a")
		want(r.Pod.ByAnyNode().Eq(nil), "c")
		want(r.Pod.ByAnyNode().Prefix(new("n")), "a")
		want(r.Pod.ByImage().Eq("web"), "b", "a")
		want(r.Pod.ByImage().Eq("web").Gt(80), "b")
		want(r.Pod.ByImage().Eq("web").Eq(9)) // the port of another element
		want(r.Pod.ByImage().Eq("db"))
		want(r.Pod.ByLabels().Eq("app"), "b", "a")
		want(r.Pod.ByLabels().Eq("APP").Eq("web"), "a")
		want(r.Pod.ByLabels().Eq("tier").Eq("web"))
		want(r.Pod.ByLimits().Eq(Address{"fr", "nice"}).Eq(nil), "a")
		want(r.Pod.ByLimits().Eq(Address{"de", "ulm"}).Eq(nil))
		want(r.Pod.ByGroups().Lt(0), "c")
		want(r.Pod.ByRestarts(), "b", "a")
		want(r.Pod.ByRestarts().Ge(3), "a")
		want(r.Pod.ByImages().Eq("DB"), "b")
		if p, ok := r.Pod.GetByPath("ns/c"); !ok || len(p.Groups) != 2 {
			t.Errorf("by path: %+v, %v", p, ok)
		}
		if _, ok := r.Pod.Get(PodKey{MetaNamespace: "ns", MetaName: "b"}); !ok {
			t.Error("not found by its primary key")
		}
	})
}

func TestUpdatesMoveNestedKeysAndWakeWatchers(t *testing.T) {
	db := NewDB()
	must(t, insert(db.Pod, samplePods()...))
	var seen []wt.ChangeKind
	for change, err := range db.Pod.ByRestarts().Ge(5).Watch(t.Context()) {
		must(t, err)
		seen = append(seen, change.Kind)
		if change.Kind != wt.Synced {
			break
		}
		must(t, db.Pod.Modify(PodKey{"ns", "b"}, func(p *Pod) error {
			p.Meta.Labels["app"], p.Spec.Containers[1].Restarts, p.Spec.Containers[1].Port = "web", 7, new(uint16(1))
			return nil
		}))
	}
	if len(seen) != 2 || seen[1] != wt.Inserted {
		t.Errorf("the watcher saw %v", seen)
	}
	want := expect(t, func(p Pod) any { return p.Meta.Name })
	want(db.Pod.ByLabels().Eq("app").Eq("web"), "a", "b")
	want(db.Pod.ByLabels().Eq("app").Eq("db"))
	want(db.Pod.ByImage().Eq("db"), "b")
	want(db.Pod.ByRestarts(), "a", "b")
	must(t, db.Verify(t.Context()))
}

func text(s string) sql.NullString { return sql.NullString{String: s, Valid: true} }

func sampleUsers() []User {
	day := func(n int) time.Time { return time.Date(2030, 1, n, 0, 0, 0, 0, time.UTC) }
	return []User{
		{
			Home: Address{"de", "ulm"}, Email: text("A@x"), Nick: Nickname{text("al")}, Joined: Stamp{day(1)}, Contact: &Contact{ID: [2]byte{1}},
			Badge: new(int32(-4)), Balance: new(big.Int).Lsh(big.NewInt(1), 100), Debt: *big.NewInt(-20), Owner: "Ann",
		},
		{
			Home: Address{"de", "bonn"}, Email: sql.NullString{String: "a@x"}, Joined: Stamp{day(3)}, Contact: &Contact{[2]byte{1}, sql.Null[int32]{Valid: true}},
			Badge: new(int32(9)), Balance: big.NewInt(-1), Debt: *big.NewInt(3), Owner: "Ann", DeletedAt: new(day(9)),
		},
		{Home: Address{"at", "Wien"}, Joined: Stamp{day(2)}, Owner: "ann"},
	}
}

func TestStructsNilAndBigIntegers(t *testing.T) {
	users := sampleUsers()
	everywhere(t, func(tx *DBTx) error { return insert(tx.User, users...) }, func(t *testing.T, r readers) {
		want := expect(t, func(u User) any { return u.Home.City })
		found := func(u User, ok bool) string { return u.Home.City }
		want(r.User.All(), "Wien", "bonn", "ulm")
		want(r.User.ByHome().Gt(Address{"at", "zell"}).Lt(Address{"de", "ulm"}), "bonn")
		want(r.User.ByEmail(), "ulm")
		want(r.User.ByJoined(), "bonn", "Wien", "ulm")
		want(r.User.ByJoined().Le(users[2].Joined), "Wien", "ulm")
		want(r.User.ByContact(), "ulm", "bonn")
		want(r.User.ByBadge(), "bonn", "ulm")
		want(r.User.ByBalance(), "bonn", "ulm")
		want(r.User.ByBalance().Gt(big.NewInt(1<<62)), "ulm")
		want(r.User.ByBalance().Eq(nil))
		want(r.User.ByDebt().Le(big.Int{}), "ulm", "Wien")
		want(r.User.ByOwnerDeletedAt().Eq("Ann"), "ulm", "bonn")
		want(r.User.ByOwnerDeletedAt().Eq("Ann").Eq(nil), "ulm")
		want(r.User.ByOwnerDeletedAt().Eq("Ann").Gt(nil), "bonn")
		want(r.User.ByOwnerHomeCity().Eq("ANN"), "Wien", "bonn", "ulm")
		want(r.User.ByOwnerHomeCity().Eq("ANN").Eq("wien"))
		got := []string{
			found(r.User.Get(Address{"de", "bonn"})), found(r.User.GetByEmail("a@X")), found(r.User.GetByNick("al")), found(r.User.GetByNick("")),
			found(r.User.GetByContact(*users[0].Contact)), found(r.User.GetByContact(*users[1].Contact)),
			found(r.User.GetByBadge(new(int32(9)))), found(r.User.GetByBadge(nil)),
		}
		if got, want := strings.Join(got, ","), "bonn,ulm,ulm,,ulm,bonn,bonn,"; got != want {
			t.Errorf("point reads found %s, want %s", got, want)
		}
	})
}

func TestDuplicatesNameTheKey(t *testing.T) {
	db := NewDB()
	must(t, insert(db.User, sampleUsers()...))
	must(t, insert(db.Route, Route{Gateway: net.IP{10, 0, 0, 1}}))
	for want, err := range map[string]error{
		`"a@x"`:          insert(db.User, User{Email: text("a@X")}),
		`(0x0100, null)`: insert(db.User, User{Contact: &Contact{ID: [2]byte{1}}}),
		`10.0.0.1`:       insert(db.Route, Route{Metric: 1, Gateway: net.ParseIP("10.0.0.1")}),
	} {
		if !errors.Is(err, wt.ErrDuplicate) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a duplicate of %s", err, want)
		}
	}
}

func TestQueueTakesHighPriorityThenOldest(t *testing.T) {
	at := func(n int64) time.Time { return time.Unix(n, 0) }
	jobs := []Job{{Priority: -1, Queued: at(1), Seat: 1}, {Priority: 5, Queued: at(3), Seat: 2}, {Priority: 5, Queued: at(2)}}
	everywhere(t, func(tx *DBTx) error { return insert(tx.Job, jobs...) }, func(t *testing.T, r readers) {
		want := expect(t, func(j Job) any { return j.ID })
		want(r.Job.ByPriorityQueued(), 3, 2, 1)
		want(r.Job.ByPriorityQueued().Lt(5), 1)
		want(r.Job.ByPriorityQueued().Between(0, 9), 3, 2)
		want(r.Job.ByPriority(), 2, 3, 1)
		want(r.Job.BySeat(), 2, 1)
		want(r.Job.ByTicket().Eq("J2"), 2)
		if job, _ := r.Job.GetBySeat(2); job.ID != 2 {
			t.Errorf("seat 2 has job %d", job.ID)
		}
	})
}

func TestAddressKeys(t *testing.T) {
	routes := []Route{
		{Metric: 1, Via: netip.MustParseAddrPort("10.0.0.1:256"), Gateway: net.IP{10, 0, 0, 2}},
		{Metric: 2, Via: netip.MustParseAddrPort("10.0.0.1:255"), Gateway: net.ParseIP("10.0.0.1")},
		{Metric: 3, Via: netip.MustParseAddrPort("[::1]:1"), Gateway: net.ParseIP("a00:1::")},
	}
	everywhere(t, func(tx *DBTx) error { return insert(tx.Route, routes...) }, func(t *testing.T, r readers) {
		want := expect(t, func(r Route) any { return r.Metric })
		want(r.Route.ByVia(), 2, 1, 3)
		want(r.Route.ByVia().Eq(routes[0].Via), 1)
		want(r.Route.ByGateway().Between(net.IP{10, 0, 0, 0}, net.ParseIP("10.255.0.0")), 2, 1)
		want(r.Route.ByGateway().Prefix(net.ParseIP("10.0.0.0")[:15]), 2, 1)
		want(r.Route.ByGateway().Prefix(net.IP{10, 0}), 2, 1, 3)
		want(r.Route.ByGateway().Prefix(net.IP{10, 0}).Gt(net.IP{10, 0, 0, 1}), 1, 3)
		want(r.Route.ByGateway().Prefix(net.IP{10, 0, 0, 1}), 2, 3)
		want(r.Route.ByGateway().Prefix(net.IP{0}), 2, 1)
		if got := counted(r.Route.ByGateway().Prefix(net.IP{10, 0, 0, 1}).Counts(), itself); got != "10.0.0.1:1 a00:1:::1" {
			t.Errorf("the counts are %s", got)
		}
		for _, ip := range []net.IP{{10, 0, 0, 2}, net.ParseIP("10.0.0.2")} {
			if route, _ := r.Route.GetByGateway(ip); route.Metric != 1 {
				t.Errorf("the form of %d bytes finds %+v", len(ip), route)
			}
		}
	})
}
