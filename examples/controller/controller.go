package main

import (
	"context"
	"errors"
	"log"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

// A controller keeps published files equal to the pages. All that it knows is in the database, so it can be
// killed at any moment.
type controller struct {
	db      *DB
	publish func(page Page, exists bool) error
}

// plan turns each change of a page into a task. The tasks and the bookmark commit together, so after a
// restart no change is lost and none comes twice.
func (c *controller) plan(ctx context.Context) error {
	for {
		bookmark, _ := c.db.Bookmark.Get(0)
		err := c.planChanges(ctx, bookmark.Revision)
		if errors.Is(err, wt.ErrCompacted) {
			err = c.planEverything(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (c *controller) planChanges(ctx context.Context, after uint64) error {
	var pages []string
	for change, err := range c.db.Page.All().WatchFrom(ctx, after) {
		if err != nil {
			return err
		}
		if change.Kind == wt.Synced {
			continue
		}
		pages = append(pages, max(change.Old.Name, change.New.Name))
		if !change.Last {
			continue
		}
		if err := c.addTasks(ctx, pages, change.Revision); err != nil {
			return err
		}
		pages = nil
	}
	return nil
}

// planEverything is for a controller that has been away for longer than the history is kept. It cannot
// know which pages were deleted meanwhile, so their files stay.
func (c *controller) planEverything(ctx context.Context) error {
	view := c.db.View()
	defer view.Close()
	var pages []string
	for page := range view.Page.All().Rows() {
		pages = append(pages, page.Name)
	}
	return c.addTasks(ctx, pages, view.Page.Revision())
}

func (c *controller) addTasks(ctx context.Context, pages []string, revision uint64) error {
	return c.db.Transact(ctx, func(tx *DBTx) error {
		for _, page := range pages {
			if _, err := tx.Task.Upsert(Task{Page: page}); err != nil {
				return err
			}
		}
		_, err := tx.Bookmark.Upsert(Bookmark{Revision: revision})
		return err
	}, c.db.Task, c.db.Bookmark)
}

// work does each task when it is due, and puts off one that fails for twice as long each time.
func (c *controller) work(ctx context.Context) error {
	for {
		task, err := c.nextTask(ctx)
		if err != nil {
			return err
		}
		page, exists := c.db.Page.Get(task.Page)
		page.Name = task.Page
		if failure := c.publish(page, exists); failure == nil {
			err = c.db.Task.DeleteIf(task.Page, task.Rev)
		} else {
			pause := time.Second << min(task.Failures, 8)
			log.Printf("publishing %q: %v; trying again in %v", task.Page, failure, pause)
			task.Due, task.Failures = time.Now().Add(pause), task.Failures+1
			_, err = c.db.Task.UpdateIf(task)
		}
		// A conflict means that the page has changed again meanwhile, and its new task must stay.
		if err != nil && !errors.Is(err, wt.ErrConflict) {
			return err
		}
	}
}

// nextTask sleeps until the earliest task is due.
func (c *controller) nextTask(ctx context.Context) (Task, error) {
	var task Task
	for ctx.Err() == nil {
		// It wakes when another task has become the earliest, or else when this one's time has come.
		wait, cancel := ctx, func() {}
		if task.Rev != 0 {
			wait, cancel = context.WithDeadline(ctx, task.Due)
		}
		known := task
		err := c.db.Await(wait, func(v *DBView) (bool, error) {
			task, _ = v.Task.ByDue().First()
			return task.Rev != known.Rev || task.Page != known.Page, nil
		})
		cancel()
		if err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return Task{}, err
		}
		if task.Rev != 0 && !task.Due.After(time.Now()) {
			return task, nil
		}
	}
	return Task{}, ctx.Err()
}
