package fieldtest

import (
	"slices"
	"strconv"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/jobs"
)

func TestProjectionsEqualTheirRows(t *testing.T) {
	db := NewDB()
	for seed := range *seeds {
		job := random[Job](seed)
		job.Name, job.Owner = strconv.Itoa(seed), ""
		must(t, errorOf(db.Job.Insert(job)))
		want := Detail{Payload: job.Payload, Groups: job.Groups, Tags: job.Labels}
		if job.Update != nil {
			want.Canary = job.Update.Canary
		}
		got, _ := db.Job.GetDetail(job.Name)
		wantEqual(t, got, want)

		row := random[Nested](seed)
		row.ID = 1
		must(t, errorOf(db.Nested.Upsert(row)))
		wide := row.Wide
		sample := Sample{Name: wide.Name, At: wide.At, Y: wide.Point.Y, E: wide.Inner.E}
		if wide.Unknown != nil {
			sample.Older = wide.Unknown.At
		}
		wantEqual(t, slices.Collect(wt.Select[Sample](db.Nested.All())), []Sample{sample})
	}
	if _, ok := db.Job.GetBrief("absent"); ok {
		t.Error("an absent row was found")
	}
}

func TestSelectFollowsItsQuery(t *testing.T) {
	db := NewDB()
	for i, name := range []string{"a", "b", "c", "d"} {
		job := Job{Meta: jobs.Meta{Name: name, Owner: "ann"}}
		if i%2 == 1 {
			job.Update = &jobs.Update{Parallel: i}
		}
		must(t, errorOf(db.Job.Insert(job)))
	}
	a, b, c, d := Brief{Name: "a"}, Brief{Name: "b", Parallel: 1}, Brief{Name: "c"}, Brief{Name: "d", Parallel: 3}
	briefs := func(q wt.Query[Job]) []Brief { return slices.Collect(wt.Select[Brief](q)) }
	view := db.View()
	defer view.Close()
	must(t, db.Update(func(tx *DBTx) error {
		must(t, tx.Job.Delete("b"))
		wantEqual(t, briefs(tx.Job.All()), []Brief{a, c, d})
		return nil
	}))
	wantEqual(t, slices.Collect(wt.Select[Brief](view.Job.ByOwner().Eq("ann"))), []Brief{a, b, c, d})
	wantEqual(t, briefs(view.Job.All().Desc().Offset(1).Limit(2)), []Brief{c, b})
	wantEqual(t, briefs(view.Job.All().Where(func(j Job) bool { return j.Update != nil })), []Brief{b, d})
	for brief := range wt.Select[Brief](db.Job.ByName()) {
		wantEqual(t, brief, a)
		break
	}
}

// Select's constraint is this interface, so what fails here does not compile there.
func TestProjectionFitsOnlyItsTable(t *testing.T) {
	type embedding struct{ Brief }
	_, own := any(Brief{}).(wt.Projection[Brief, Job])
	_, other := any(Brief{}).(wt.Projection[Brief, Nested])
	_, promoted := any(embedding{}).(wt.Projection[embedding, Job])
	wantEqual(t, []bool{own, other, promoted}, []bool{true, false, false})
}

func TestProjectionAllocatesNothingPerRow(t *testing.T) {
	const rows = 1000
	db, job := NewDB(), sampleJob()
	for i := range rows {
		job.Name = strconv.Itoa(i)
		must(t, errorOf(db.Job.Insert(job)))
	}
	var brief Brief
	if n := testing.AllocsPerRun(10, func() { brief, _ = db.Job.GetBrief("7") }); n >= 1 || brief.Parallel != 2 {
		t.Errorf("GetBrief gave %+v with %v allocations", brief, n)
	}
	total := 0
	n := testing.AllocsPerRun(1, func() {
		total = 0
		for brief := range wt.Select[Brief](db.Job.All()) {
			total += brief.Parallel
		}
	})
	if n > rows/20 || total != 2*rows {
		t.Errorf("Select gave %d with %v allocations", total, n)
	}
}
