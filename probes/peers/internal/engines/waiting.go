package engines

import (
	"context"

	"github.com/cilium/statedb"
	"github.com/cilium/statedb/index"
	"github.com/hashicorp/go-memdb"

	"github.com/worktable/worktable/probes/internal/tables/control"
)

// A Job is a row that is waited for.
type Job = control.Job

// Jobs is a table whose rows can be waited for.
type Jobs interface {
	// Put writes a row. It calls committing as close to the commit as the engine lets it.
	Put(job Job, committing func()) error
	// Await returns once a row has reached a step. It calls sleeping whenever it finds that it must wait.
	Await(ctx context.Context, id, step uint64, sleeping func()) error
}

// JobTables are the engines that can wait, by name. Each is made with the given rows.
var JobTables = map[string]func([]Job) (Jobs, error){
	WorkTable: newWorkTableJobs, StateDB: newStateJobs, MemDB: newMemJobs,
}

// WorkTableJobs shows its database, for what only WorkTable is measured on.
type WorkTableJobs struct{ DB *control.DB }

func newWorkTableJobs(jobs []Job) (Jobs, error) {
	db := control.NewDB()
	return WorkTableJobs{db}, errorOf(db.Job.InsertMany(jobs))
}

// Put implements Jobs.
func (w WorkTableJobs) Put(job Job, committing func()) error {
	committing()
	return w.DB.Job.Update(job)
}

// Await implements Jobs.
func (w WorkTableJobs) Await(ctx context.Context, id, step uint64, sleeping func()) error {
	return w.DB.Await(ctx, func(v *control.DBView) (bool, error) {
		job, _ := v.Job.Get(id)
		if job.Step < step {
			sleeping()
		}
		return job.Step >= step, nil
	})
}

// awaitChannels is Await for an engine whose reads give a channel that closes at the next change.
func awaitChannels(ctx context.Context, step uint64, sleeping func(), read func() (*Job, <-chan struct{})) error {
	for {
		job, changed := read()
		if job == nil {
			return errNotFound
		}
		if job.Step >= step {
			return nil
		}
		sleeping()
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

var stateByJob = stateIndex("id", true, index.Uint64, func(job *Job) uint64 { return job.ID })

type stateJobs struct{ stateTable[Job] }

func newStateJobs(jobs []Job) (Jobs, error) {
	table, err := newStateTable[Job](stateByJob)
	if err != nil {
		return nil, err
	}
	return &stateJobs{table}, table.load(jobs)
}

func (s *stateJobs) Put(job Job, committing func()) error {
	return s.write(func(txn statedb.WriteTxn) error {
		defer committing()
		_, _, err := s.table.Insert(txn, &job)
		return err
	})
}

func (s *stateJobs) Await(ctx context.Context, id, step uint64, sleeping func()) error {
	return awaitChannels(ctx, step, sleeping, func() (*Job, <-chan struct{}) {
		job, _, changed, _ := s.table.GetWatch(s.db.ReadTxn(), stateByJob.Query(id))
		return job, changed
	})
}

type memJobs struct{ memTable[Job] }

func newMemJobs(jobs []Job) (Jobs, error) {
	table, err := newMemTable[Job](memIndex("id", true, numberKey, func(job *Job) uint64 { return job.ID }))
	if err != nil {
		return nil, err
	}
	return memJobs{table}, table.load(jobs)
}

func (m memJobs) Put(job Job, committing func()) error {
	return m.write(func(txn *memdb.Txn) error {
		defer committing()
		return txn.Insert(memTableName, &job)
	})
}

func (m memJobs) Await(ctx context.Context, id, step uint64, sleeping func()) error {
	return awaitChannels(ctx, step, sleeping, func() (*Job, <-chan struct{}) {
		changed, found, _ := m.db.Txn(false).FirstWatch(memTableName, "id", id)
		job, _ := found.(*Job)
		return job, changed
	})
}
