package engines

import "github.com/worktable/worktable/probes/internal/bare"

// BareStateDB is statedb for the quick comparison.
var BareStateDB = bare.Engine{Name: StateDB, NewTable: func() (bare.Table, error) {
	table, err := newStateDB()
	if err != nil {
		return nil, err
	}
	return stateLoops{table.(*stateItems)}, nil
}}

// stateLoops is compared on reads alone, so it inserts all its rows in one transaction.
type stateLoops struct{ *stateItems }

func (s stateLoops) GetEach(ids []uint64) (digests uint64) {
	for _, id := range ids {
		item, _ := s.Get(id)
		digests += item.Digest()
	}
	return digests
}

func (s stateLoops) GetEachByRef(refs []string) (digests uint64) {
	for _, ref := range refs {
		item, _ := s.GetByRef(ref)
		digests += item.Digest()
	}
	return digests
}

func (s stateLoops) ScanEach(starts []uint64) (digests uint64) {
	for _, from := range starts {
		digests += s.Scan(from, bare.ScanLength)
	}
	return digests
}

func (s stateLoops) InsertEach(rows []Item) error { return s.Load(rows) }

func (s stateLoops) UpdateEach(rows []Item) error {
	for i := range rows {
		if err := s.Update(rows[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s stateLoops) DeleteEach(ids []uint64) error {
	for _, id := range ids {
		if err := s.Delete(id); err != nil {
			return err
		}
	}
	return nil
}
