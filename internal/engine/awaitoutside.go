package engine

// The function of Await should read through its view, which notes keys and ranges. This file notices when it
// uses a table in any other way: through the database, another view or a transaction, or by a write that is
// refused. That counts as a read of the whole table, so the function does not sleep through what it waits for.

// outsideUse is what a run of that function has done outside its view.
type outsideUse struct {
	db *DB
	// since has, by table number, a snapshot from before the first use. A commit of the function's own takes
	// it away again, or the function would keep waking itself.
	since []*snapshot
	wrote bool
}

// runAwaited runs the function of Await. The caller must release the snapshots that it leaves in use.
func (db *DB) runAwaited(fn func(Scope) (bool, error), v *view, use *outsideUse) (bool, error) {
	a := &activity{outside: use}
	a.begin()
	defer a.end()
	db.addDetours(1)
	defer db.addDetours(-1)
	return fn(Scope{db: db, view: v})
}

func (db *DB) addDetours(n int32) {
	for _, t := range db.tables {
		t.detours.Add(n)
	}
}

// awaitedUse returns nil unless the calling goroutine is running the function of Await.
func (t *Table) awaitedUse() *outsideUse {
	if t.detours.Load() == 0 {
		return nil
	}
	if a := findActivity(func(a *activity) bool { return a.outside != nil && a.outside.db == t.db }); a != nil {
		return a.outside
	}
	return nil
}

// noteUse comes before the table is read other than through Await's view. The caller holds no lane.
func (t *Table) noteUse() {
	use := t.awaitedUse()
	if use == nil {
		return
	}
	if use.since == nil {
		use.since = make([]*snapshot, len(t.db.tables))
	}
	if use.since[t.number] == nil {
		use.since[t.number] = t.acquireShown()
	}
}

// noteCommit follows a commit to the table.
func (t *Table) noteCommit() {
	use := t.awaitedUse()
	if use == nil {
		return
	}
	use.wrote = true
	if use.since != nil && use.since[t.number] != nil {
		use.since[t.number].release()
		use.since[t.number] = nil
	}
}

func (use *outsideUse) reads() (reads []read) {
	for number, snap := range use.since {
		if snap != nil {
			r := tableRead(use.db.tables[number])
			r.since = snap
			reads = append(reads, r)
		}
	}
	return reads
}
