package alike

import (
	"bytes"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

type lazy struct {
	Name string
	once sync.Once
	text string
	hash uint64
	seen map[string]bool
	buf  *bytes.Buffer
}

func usedLazy(name string) *lazy {
	l := &lazy{Name: name, seen: map[string]bool{name: true}, buf: bytes.NewBufferString(name)}
	l.once.Do(func() { l.text, l.hash = strings.ToUpper(name), 7 })
	return l
}

type decimal struct{ digits, exponent int }

type money struct {
	cents    int
	currency string
}

type shownMoney money

func (m shownMoney) String() string { return fmt.Sprint(m.cents, m.currency) }

// amount's Cmp panics on the zero value.
type amount struct{ n *big.Int }

func (a amount) Cmp(b amount) int { return a.n.Cmp(b.n) }

type stamp struct {
	at   time.Time
	text string
}

func checkMarshaled[T any](written, read T) error {
	return Marshaled("example.com/another").Check(&written, &read)
}

func TestWhatAMarshalerLeavesOutIsNoLoss(t *testing.T) {
	now, used, restored := time.Now(), rand.NewChaCha8([32]byte{1}), new(rand.ChaCha8)
	_, _ = used.Read(make([]byte, 13))
	state, _ := used.MarshalBinary()
	if err := restored.UnmarshalBinary(state); err != nil {
		t.Fatal(err)
	}
	for name, err := range map[string]error{
		"filled caches":     checkMarshaled(usedLazy("a"), &lazy{Name: "a", buf: new(bytes.Buffer)}),
		"filled on reading": checkMarshaled(&lazy{Name: "a"}, usedLazy("a")),
		"a hash alone":      checkMarshaled(&lazy{hash: 7}, &lazy{}),
		"normalized":        checkMarshaled(decimal{10, -1}, decimal{1, 0}),
		"Cmp that panics":   checkMarshaled(amount{}, amount{new(big.Int)}),
		"time inside":       checkMarshaled(stamp{now, "today"}, stamp{now.UTC(), ""}),
		"times as keys":     checkMarshaled(map[time.Time]int{now: 1}, map[time.Time]int{now.UTC(): 1}),
		"channels":          checkMarshaled(struct{ C chan int }{make(chan int)}, struct{ C chan int }{make(chan int)}),
		"URL":               checkMarshaled(url.URL{Scheme: "HTTP", Host: "h"}, url.URL{Scheme: "http", Host: "h"}),
		"zero regexp":       checkMarshaled(new(regexp.Regexp), regexp.MustCompile("")),
		"generator":         checkMarshaled(used, restored),
	} {
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestLossThatShowsIsRefused(t *testing.T) {
	now := time.Unix(100, 5)
	for where, err := range map[string]error{
		"value.Name ":     checkMarshaled(usedLazy("a"), &lazy{}),
		"value[1].Name ":  checkMarshaled([]*lazy{usedLazy("a"), {Name: "b"}}, []*lazy{{Name: "a"}, {}}),
		"value.cents ":    checkMarshaled(money{1999, "EUR"}, money{1900, "EUR"}),
		"value.m.cents ":  checkMarshaled(struct{ m *money }{&money{1999, ""}}, struct{ m *money }{&money{1900, ""}}),
		"value.only ":     checkMarshaled(struct{ only int }{99}, struct{ only int }{}),
		"value.currency ": checkMarshaled(shownMoney{1, "EUR"}, shownMoney{1, ""}),
		"value.text ":     checkMarshaled(folded{"a"}, folded{"b"}),
		"value.at.":       checkMarshaled(stamp{at: now}, stamp{at: now.Truncate(time.Second)}),
		"value.n.":        checkMarshaled(amount{big.NewInt(1)}, amount{big.NewInt(2)}),
	} {
		if err == nil || !strings.Contains(err.Error(), where) {
			t.Errorf("got %v, want %q", err, where)
		}
	}
}

func TestOwnMarshalerThatDropsAFieldIsRefused(t *testing.T) {
	own := Marshaled("github.com/worktable/worktable")
	if err := own.Check(&money{1, "EUR"}, &money{1, ""}); err == nil || !strings.Contains(err.Error(), "value.currency ") {
		t.Errorf("got %v", err)
	}
	type cached struct {
		name string
		once sync.Once
		text string `wt:"-"`
	}
	used := &cached{name: "a"}
	used.once.Do(func() { used.text = "A" })
	for name, err := range map[string]error{
		"a tagged cache":            own.Check(used, &cached{name: "a"}),
		"filled on reading":         own.Check(&lazy{Name: "a"}, usedLazy("a")),
		"a module with a like name": Marshaled("github.com/worktable/work").Check(&money{1, "EUR"}, &money{1, ""}),
	} {
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOtherEncodingsAnswerForEveryField(t *testing.T) {
	if err := check(money{1, "EUR"}, money{1, ""}); err == nil {
		t.Error("an unexported field was lost without an error")
	}
}
