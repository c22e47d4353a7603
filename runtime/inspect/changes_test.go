package inspect_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/runtime/inspect"
	"github.com/worktable/worktable/tests/guarded"
	"github.com/worktable/worktable/tests/operated"
)

func TestHistoryHasTimesAndPathsAndThePastCanBeQueried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := guarded.NewDB()
		defer func() { must(t, db.Close()) }()
		pod := guarded.Pod{Name: "a", Spec: guarded.Spec{Containers: []guarded.Container{{Name: "log"}, {Name: "web", Image: "v1"}}}}
		must(t, only(db.Pod.Insert(pod)))
		time.Sleep(time.Minute)
		pod.Spec.Containers[1].Image = "v2"
		must(t, db.Pod.Update(pod))
		time.Sleep(time.Minute)
		must(t, db.Pod.Delete("a"))

		h := inspect.Handler(db)
		get(t, h, "/api/history?table=Pod&index=Name&eq=a", http.StatusOK, `"deleted"`,
			`"time":"2000-01-01T00:01:00Z","changed":[{"path":"Spec.Containers[1].Image","old":"v1","new":"v2"}]`)
		get(t, h, "/api/rows?table=Pod&at=90s", http.StatusOK, `"v1"`, `"at":"2000-01-01T00:00:30Z"`)
		for _, at := range []string{"00:01", "00:01 UTC", "01:01 +0100", "01:01:00 +01:00", "01:01:00+01", "00:01:00.5 +0000 UTC"} {
			get(t, h, "/api/count?table=Pod&at=2000-01-01+"+url.QueryEscape(at), http.StatusOK, `"count":1`)
		}
		get(t, h, "/api/count?table=Pod&at=1d", http.StatusBadRequest, "48h", `"parameter":"at"`)
		if body := get(t, h, "/api/changes?table=Pod&since=90s", http.StatusOK, `{"end":"done"}`); strings.Count(body, "\n") != 3 {
			t.Errorf("the changes are %s", body)
		}
		time.Sleep(2 * time.Hour)
		get(t, h, "/api/rows?table=Pod&at=2000-01-01", http.StatusGone, `"parameter":"at"`)
		if views := db.Stats().OpenViews; views != 0 {
			t.Errorf("%d views are left open", views)
		}
	})
}

// A poller follows a query as the page does.
type poller struct {
	Gap     bool
	Skipped int
	Changes []browse.Change
	Cursor  string
}

// expect polls, and compares the answer with a summary.
func (p *poller) expect(t *testing.T, h http.Handler, query, want string) {
	t.Helper()
	synctest.Wait()
	body := get(t, h, "/api/follow?table="+query+"&cursor="+p.Cursor, http.StatusOK)
	*p = poller{}
	must(t, json.Unmarshal([]byte(body), p))
	var got []string
	if p.Gap {
		got = append(got, "gap")
	}
	if p.Skipped > 0 {
		got = append(got, fmt.Sprint(p.Skipped, " skipped"))
	}
	for _, c := range p.Changes[max(0, len(p.Changes)-3):] {
		got = append(got, strings.TrimSpace(c.Kind+" "+c.Key[0]+" "+c.Crossed))
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFollowingResumesWithHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const query = "Pod&index=State&eq=ready"
		db := guarded.NewDB()
		defer func() { must(t, db.Close()) }()
		h, p := inspect.Handler(db), new(poller)
		set := func(name, state string) { must(t, only(db.Pod.Upsert(guarded.Pod{Name: name, State: state}))) }
		set("a", "ready")
		set("b", "new")
		p.expect(t, h, query, "")
		set("a", "running")
		set("b", "ready")
		lost := *p
		p.expect(t, h, query, "deleted a left, inserted b entered")
		lost.expect(t, h, query, "deleted a left, inserted b entered")

		time.Sleep(10 * time.Minute)
		if synctest.Wait(); db.Stats().Tables[3].Watchers != 0 {
			t.Error("a follower outlives its page")
		}
		set("c", "ready")
		p.expect(t, inspect.Handler(db), query, "inserted c")

		set("d", "ready")
		time.Sleep(2 * time.Hour)
		p.expect(t, h, query, "gap")
		must(t, db.Pod.Delete("d"))
		p.expect(t, h, query, "deleted d")

		// The program starts again without its rows, or from a backup that is behind the cursor.
		other := guarded.NewDB()
		defer func() { must(t, other.Close()) }()
		p.expect(t, inspect.Handler(other), query, "gap")
		p.expect(t, h, query, "gap")
	})
}

func TestFollowingMarksEveryGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := operated.NewDB()
		defer func() { must(t, db.Close()) }()
		h, p := inspect.Handler(db), new(poller)
		for range 30 {
			p.expect(t, h, "Post", "")
			time.Sleep(5 * time.Second)
		}
		must(t, errors.Join(only(db.Post.Insert(operated.Post{})), only(db.Post.InsertMany(make([]operated.Post, 20_000)))))
		p.expect(t, h, "Post", "19801 skipped, inserted 19999, inserted 20000, inserted 20001")
		restarted := inspect.Handler(db)
		p.expect(t, restarted, "Post", "gap")
		must(t, db.Post.Delete(1))
		p.expect(t, restarted, "Post", "deleted 1")
	})
}

func TestIdleWatchKeepsTalkingAndCanBeResumed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := guarded.NewDB()
		defer func() { must(t, db.Close()) }()
		h, revision := inspect.Handler(db), db.Pod.Revision()
		body := get(t, h, "/api/watch?table=Pod", http.StatusOK, fmt.Sprintf(`{"end":"time","revision":%d}`, revision))
		if strings.Count(body, "synced") < 4 {
			t.Errorf("a minute's watch sends only %s", body)
		}
		must(t, only(db.Pod.Insert(guarded.Pod{Name: "between"})))
		get(t, h, fmt.Sprint("/api/watch?table=Pod&after=", revision), http.StatusOK, `"between"`)
	})
}

func TestHeadOfAWatchEndsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer, start := httptest.NewRecorder(), time.Now()
		inspect.Handler(operated.NewDB()).ServeHTTP(answer, httptest.NewRequest(http.MethodHead, "/api/watch?table=Post", nil))
		if answer.Code != http.StatusOK || time.Since(start) > 0 || answer.Header().Get("X-Accel-Buffering") != "no" {
			t.Errorf("status %d after %v, with %v", answer.Code, time.Since(start), answer.Header())
		}
	})
}
