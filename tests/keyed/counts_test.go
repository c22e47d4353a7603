package keyed

import (
	"fmt"
	"iter"
	"math/big"
	"net"
	"net/netip"
	"strings"
	"testing"
)

// counted shows the values only once it has them all, so it notices if they share memory.
func counted[K any](counts iter.Seq2[K, int], show func(K) any) string {
	var values []K
	var rows []int
	for value, n := range counts {
		values, rows = append(values, value), append(rows, n)
	}
	var shown []string
	for i, value := range values {
		shown = append(shown, fmt.Sprintf("%v:%d", show(value), rows[i]))
	}
	return strings.Join(shown, " ")
}

func itself[K any](v K) any { return v }

func pointee[K any](v *K) any {
	if v == nil {
		return nil
	}
	return *v
}

func TestCountsGiveEveryKindOfKeyBack(t *testing.T) {
	route := Route{Prefix: netip.MustParsePrefix("10.0.0.1/8"), Via: netip.MustParseAddrPort("[::1]:80"), Gateway: net.IP{10, 0, 0, 2}}
	db := NewDB()
	must(t, insert(db.Pod, samplePods()...))
	must(t, insert(db.User, sampleUsers()...))
	must(t, insert(db.Route, route))
	for want, got := range map[string]string{
		"app:2 tier:1":                           counted(db.Pod.ByLabels().Counts(), itself),
		"443:1 80:1":                             counted(db.Pod.ByImage().Eq("web").Counts(), itself),
		"<nil>:1 :1 n1:1":                        counted(db.Pod.ByAnyNode().Counts(), pointee),
		"{de ulm}:1 {fr nice}:1":                 counted(db.Pod.ByLimits().Counts(), itself),
		"9:1 -4:1":                               counted(db.User.ByBadge().Counts(), pointee),
		"3:1 2:1 1:1":                            counted(db.User.ByJoined().Counts(), func(s Stamp) any { return s.Day() }),
		"{[1 0] {0 false}}:1 {[1 0] {0 true}}:1": counted(db.User.ByContact().Counts(), itself),
		"-1:1 1267650600228229401496703205376:1": counted(db.User.ByBalance().Counts(), itself),
		"-20:1 0:1 3:1":                          counted(db.User.ByDebt().Counts(), func(n big.Int) any { return &n }),
		"10.0.0.1/8:1":                           counted(db.Route.ByPrefix().Counts(), itself),
		"[::1]:80:1":                             counted(db.Route.ByVia().Counts(), itself),
		"10.0.0.2:1":                             counted(db.Route.ByGateway().Counts(), itself),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	want := expect(t, func(u User) any { return u.Home.City })
	want(db.User.ByHome().In(Address{"de", "ulm"}, Address{"at", "Wien"}, Address{}), "Wien", "ulm")
	want(db.User.ByJoined().In(sampleUsers()[0].Joined, sampleUsers()[1].Joined), "bonn", "ulm")
}
