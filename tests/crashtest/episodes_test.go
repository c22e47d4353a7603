package crashtest

import (
	"bytes"
	"context"
	"errors"
	"slices"

	wt "github.com/worktable/worktable/runtime"
)

// An episode is what one process does, from Open to just before Close.
type episode struct {
	name string
	play func(*process)
}

// story is the life of one store. Each episode starts from the disk that the one before left.
var story = []episode{
	{"create", func(p *process) {
		p.start(openFirst, nil)
		p.commits(14)
	}},
	{"checkpoint", func(p *process) {
		p.start(openFirst, nil)
		for range 2 {
			p.do(p.checkpoint)
			p.commits(4)
		}
	}},
	{"compact", func(p *process) {
		p.start(openFirst, nil)
		p.do(p.compact)
		p.commits(2)
	}},
	{"backup", func(p *process) {
		p.start(openFirst, nil)
		p.commits(2)
		p.do(p.backUpDuringCompaction)
	}},
	{"migrate", func(p *process) {
		p.start(openMigrated, openMigrated)
		p.commits(3)
	}},
	{"rename", func(p *process) {
		p.start(openRenamed, openRenamed)
		p.commits(4)
	}},
	{"drop", func(p *process) {
		p.start(openReduced, nil)
		p.commits(1)
		p.do(p.dropEntries)
		p.commits(1)
	}},
	{"recreate", func(p *process) {
		p.start(openRenamed, nil)
		p.commits(4)
		p.do(p.commitLarge)
		p.do(p.maintain)
		p.commits(2)
	}},
}

// recovery is what every crash is followed by. It uses the newest program, so it finishes any
// schema change.
func recovery(p *process) {
	p.start(p.programs[len(p.programs)-1], nil)
	p.do(p.verify)
	p.do(p.wantNoLeftovers)
	p.do(p.wantFreshAutoKey)
}

// resumption goes on to use a recovered store.
func resumption(p *process) {
	recovery(p)
	p.commits(2)
	if p.rng.IntN(2) == 0 {
		p.do(p.compact)
	}
	p.do(p.verify)
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(b []byte) (int, error) { return w(b) }

// backUpDuringCompaction makes the files of a backup obsolete before the backup has read any.
func (p *process) backUpDuringCompaction() error {
	want := world{history: history{p.history.newest()}, programs: p.programs}
	var backup bytes.Buffer
	err := p.db.Backup(context.Background(), writerFunc(func(b []byte) (int, error) {
		if backup.Len() == 0 {
			p.acknowledge() // a backup holds synced commits only
			for _, step := range []func() error{p.commit, p.commit, p.compact} {
				if err := step(); err != nil {
					return 0, err
				}
			}
		}
		return backup.Write(b)
	}))
	if err == nil && p.onRestore != nil {
		p.onRestore(backup.Bytes(), want)
	}
	return err
}

// dropEntries is no commit of the log, so under a sync interval it may outlive commits before it.
func (p *process) dropEntries() error {
	withoutEntries := slices.Clone(p.history)
	for i := range withoutEntries {
		withoutEntries[i].entries = nil
	}
	p.setHistory(slices.Concat(p.history, withoutEntries))
	err := p.db.DropTable("Entry")
	if err == nil || errors.Is(err, wt.ErrNotFound) && p.excuse != nil {
		p.setHistory(withoutEntries)
		return nil
	}
	return err
}
