package keyed

import (
	"errors"
	"net"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	wt "github.com/worktable/worktable/runtime"
)

//go:generate go tool worktablegen -db Earlier -type EarlierJob,EarlierRoute,EarlierWord -output earlier_gen_test.go

// EarlierJob is Job with other methods and directions.
type EarlierJob struct {
	ID       uint32 `wt:"pk,auto,persist,table=Job"`
	Priority int8   `wt:"index=Priority+Queued;index,backend=congee"`
	Queued   time.Time
	Seat     int16 `wt:"unique,omitzero;index=Ticket();index=Gone();index=Weight()"`
}

func (j *EarlierJob) Ticket() int    { return 7 }
func (j *EarlierJob) Weight() int32  { return int32(j.Seat) }
func (j *EarlierJob) Gone() []string { return []string{"a"} }

// EarlierRoute has the description that the first release gave a net.IP.
type EarlierRoute struct {
	Prefix  netip.Prefix   `wt:"pk=Prefix+Metric,persist,table=Route;index,desc,backend=btree"`
	Metric  uint8          `wt:"index=Metric+Prefix"`
	Via     netip.AddrPort `wt:"index"`
	Gateway []byte         `wt:"unique,omitzero"`
	Aliases []netip.Prefix `wt:"index"`
}

// EarlierWord differs from Word only in the code of its method.
type EarlierWord struct {
	Text string `wt:"pk,persist,table=Word;index=Sound()"`
}

func (w EarlierWord) Sound() string { return w.Text }

func earlierStore(t *testing.T, fill func(*Earlier) error) string {
	dir := t.TempDir()
	db, err := OpenEarlier(dir)
	must(t, err)
	must(t, errors.Join(fill(db), db.Checkpoint(t.Context()), db.Close()))
	return dir
}

func TestChangedKeysAreRebuiltAtOpen(t *testing.T) {
	dir := earlierStore(t, func(db *Earlier) error {
		return insert(db.EarlierJob, EarlierJob{Priority: -1, Seat: 1}, EarlierJob{Priority: 5, Seat: 2})
	})
	db, want := open(t, dir), expect(t, func(j Job) any { return j.ID })
	want(db.Job.ByPriorityQueued(), 2, 1)
	want(db.Job.ByPriority(), 2, 1)
	want(db.Job.BySeat(), 2, 1)
	want(db.Job.ByTicket().Eq("J1"), 1)
	want(db.Job.ByUrgent().Eq(true), 2)
	must(t, db.Verify(t.Context()))
}

func TestTwoVersionsOfAMethodInOneProgram(t *testing.T) {
	dir := earlierStore(t, func(db *Earlier) error { return insert(db.EarlierWord, EarlierWord{"Hi"}) })
	expect(t, func(w Word) any { return w.Text })(open(t, dir).Word.BySound().Eq("hi"), "Hi")
}

func TestAPageTokenEndsWithTheFormOfItsKeys(t *testing.T) {
	var byID, byChanged string
	dir := earlierStore(t, func(db *Earlier) (err error) {
		must(t, insert(db.EarlierJob, EarlierJob{Seat: 1}, EarlierJob{Seat: 2}))
		_, byID, err = db.EarlierJob.ByID().Page("", 1)
		must(t, err)
		_, byChanged, err = db.EarlierJob.ByWeight().Page("", 1)
		return err
	})
	db := open(t, dir)
	if rest, _, err := db.Job.ByID().Page(byID, 5); err != nil || len(rest) != 1 || rest[0].ID != 2 {
		t.Errorf("an index that has not changed gave %v, %v", rest, err)
	}
	if rest, _, err := db.Job.ByWeight().Page(byChanged, 5); !errors.Is(err, wt.ErrInvalidKey) {
		t.Errorf("an index that has changed gave %v, %v", rest, err)
	}
}

func TestAddressesKeyedByTheirBytesAreRekeyed(t *testing.T) {
	short, long := net.IP{10, 0, 0, 1}, net.ParseIP("10.0.0.1")
	dir := earlierStore(t, func(db *Earlier) error { return insert(db.EarlierRoute, EarlierRoute{Gateway: short}) })
	store, err := persist.Open(t.Context(), dir, nil, persist.Options{})
	must(t, err)
	must(t, errors.Join(store.DropTable("Job"), store.Close())) // whose change a read-only open would refuse
	for _, opts := range [][]wt.Option{{wt.ReadOnly()}, nil} {
		db := open(t, dir, opts...)
		if route, ok := db.Route.GetByGateway(long); !ok || len(route.Gateway) != len(short) {
			t.Errorf("got %+v, %v", route, ok)
		}
		must(t, errors.Join(db.Verify(t.Context()), db.Close()))
	}

	dir = earlierStore(t, func(db *Earlier) error {
		return insert(db.EarlierRoute, EarlierRoute{Gateway: short}, EarlierRoute{Metric: 1, Gateway: long})
	})
	if _, err := OpenDB(dir); !errors.Is(err, wt.ErrDuplicate) || !strings.Contains(err.Error(), "10.0.0.1") {
		t.Errorf("both forms of one address give %v", err)
	}
}

func TestToolsNeedNoGoCode(t *testing.T) {
	dir, saved := t.TempDir(), filepath.Join(t.TempDir(), "saved")
	db := open(t, dir)
	must(t, errors.Join(insert(db.Pod, samplePods()...), insert(db.User, sampleUsers()...), db.Close()))

	report, err := persist.Salvage(t.Context(), dir, saved, persist.Options{})
	must(t, err)
	if !report.Whole() {
		t.Errorf("salvage reports %+v", report)
	}
	store, err := persist.Open(t.Context(), saved, nil, persist.Options{ReadOnly: true})
	must(t, err)
	must(t, store.Verify(t.Context()))
	must(t, store.Scan(t.Context(), "Pod", func(plan *keyplan.Plan, row string) error {
		if shown := plan.Record(row).String(); strings.Contains(shown, "()") || !strings.Contains(shown, "Meta") {
			t.Errorf("a row is shown as %s", shown)
		}
		return nil
	}))
	must(t, store.Close())

	db = open(t, saved)
	expect(t, func(p Pod) any { return p.Meta.Name })(db.Pod.ByRestarts().Ge(3), "a")
	expect(t, func(u User) any { return u.Home.City })(db.User.ByJoined(), "bonn", "Wien", "ulm")
}
