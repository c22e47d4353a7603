// Tutorial is the job queue of docs/tutorial.md. Each run does the most urgent job that is left.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

//go:generate go tool worktablegen

type Job struct {
	ID       uint64 `wt:"pk,auto,persist"`
	Name     string `wt:"unique,fold"`
	State    string `wt:"index=State+Priority,desc=Priority"`
	Priority int
	Tags     []string `wt:"index"`
}

func main() {
	if err := run(filepath.Join(os.TempDir(), "worktable-tutorial"), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(dir string, out io.Writer) (err error) {
	db, err := OpenDB(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	for _, job := range []Job{
		{Name: "backup", State: "queued", Priority: 1, Tags: []string{"disk"}},
		{Name: "invoices", State: "queued", Priority: 5, Tags: []string{"mail", "money"}},
		{Name: "reminders", State: "queued", Priority: 3, Tags: []string{"mail"}},
	} {
		if _, err := db.Job.Insert(job); err != nil && !errors.Is(err, wt.ErrDuplicate) {
			return err
		}
	}
	if job, ok := db.Job.GetByName("BACKUP"); ok {
		fmt.Fprintln(out, "job", job.ID, "is", job.Name)
	}

	for job := range db.Job.ByTags().Eq("mail").Rows() {
		fmt.Fprintln(out, job.Name, "sends mail")
	}

	before := db.View()
	defer before.Close()

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	job, err := work(ctx, db)
	if err != nil {
		return fmt.Errorf("waiting for a job: %w", err)
	}
	fmt.Fprintln(out, "ran", job.Name)
	fmt.Fprintln(out, "queued:", queued(before.Job), "before and", queued(db.Job), "now")

	for change, err := range db.Job.ByStatePriority().Eq("done").Watch(ctx) {
		if err != nil {
			return err
		}
		if change.Kind == wt.Synced {
			break // a dashboard would stay, and get each change as it is committed
		}
		fmt.Fprintln(out, "done:", change.New.Name)
	}
	return nil
}

// work waits for a queued job, and does the most urgent one.
func work(ctx context.Context, db *DB) (job Job, err error) {
	for {
		err = db.Await(ctx, func(v *DBView) (done bool, err error) {
			return queued(v.Job) > 0, nil
		})
		if err != nil {
			return job, err
		}
		found := false
		err = db.Transact(ctx, func(tx *DBTx) error {
			job, found = tx.Job.ByStatePriority().Eq("queued").First()
			if !found {
				return nil // another worker was quicker
			}
			job.State = "done"
			return tx.Job.Update(job)
		}, db.Job)
		if found || err != nil {
			return job, err
		}
	}
}

func queued(jobs JobReader) int {
	return jobs.ByStatePriority().Eq("queued").Count()
}
