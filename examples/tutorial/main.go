// Tutorial is the job queue of docs/tutorial.md. Each run does the most urgent job that is left.
package main

import (
	"context"
	"errors"
	"fmt"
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

func fill(db *DB) error {
	for _, job := range []Job{
		{Name: "backup", State: "queued", Priority: 1, Tags: []string{"disk"}},
		{Name: "invoices", State: "queued", Priority: 5, Tags: []string{"mail", "money"}},
		{Name: "reminders", State: "queued", Priority: 3, Tags: []string{"mail"}},
	} {
		if _, err := db.Job.Insert(job); err != nil && !errors.Is(err, wt.ErrDuplicate) {
			return err
		}
	}
	return nil
}

func look(db *DB) {
	if job, ok := db.Job.GetByName("BACKUP"); ok {
		fmt.Println("job", job.ID, "is", job.Name)
	}
	for job := range db.Job.ByTags().Eq("mail").Rows() {
		fmt.Println(job.Name, "sends mail")
	}
}

func queued(jobs JobReader) wt.Query[Job] {
	return jobs.ByStatePriority().Eq("queued")
}

func work(ctx context.Context, db *DB) error {
	err := db.Await(ctx, func(v *DBView) (done bool, err error) {
		return queued(v.Job).Count() > 0, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for a job: %w", err)
	}
	return db.Transact(ctx, func(tx *DBTx) error {
		job, ok := queued(tx.Job).First()
		if !ok {
			return nil // another worker was quicker
		}
		job.State = "done"
		tx.OnCommit(func() { fmt.Println("ran", job.Name) })
		return tx.Job.Update(job)
	}, db.Job)
}

func run(ctx context.Context, db *DB) error {
	if err := fill(db); err != nil {
		return err
	}
	look(db)

	before := db.View()
	defer before.Close()
	if err := work(ctx, db); err != nil {
		return err
	}
	fmt.Println("queued:", queued(before.Job).Count(), "before and", queued(db.Job).Count(), "now")
	return nil
}

func main() {
	db, err := OpenDB(filepath.Join(os.TempDir(), "worktable-tutorial"))
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if err := errors.Join(run(ctx, db), db.Close()); err != nil {
		log.Fatal(err)
	}
}
