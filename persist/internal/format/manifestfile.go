package format

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

const manifestMagic = "WTMAN\r\n\x1a"

// Encode returns the bytes of the manifest's file, in the current format.
func (m *Manifest) Encode() ([]byte, error) {
	if err := m.check(); err != nil {
		return nil, fmt.Errorf("refusing to write a manifest that could not be read: %w", err)
	}
	body, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	return appendChecksum(append(preface(manifestMagic), body...)), nil
}

// ReadManifest reads a store's manifest. If there is none, the error matches fs.ErrNotExist.
func (d Dir) ReadManifest() (*Manifest, error) {
	data, err := vfs.ReadFile(d.FS, d.Join(ManifestName))
	if err != nil {
		return nil, err
	}
	return DecodeManifest(d.Join(ManifestName), data)
}

// DecodeManifest checks and decodes a manifest. The path is for errors.
func DecodeManifest(path string, data []byte) (*Manifest, error) {
	if err := checkPreface(path, data, manifestMagic); err != nil {
		return nil, err
	}
	if !endsInChecksum(data) {
		return nil, errs.Corrupt(path, 0, "the manifest fails its checksum")
	}
	m := &Manifest{Format: int(versionOf(data))}
	err := json.Unmarshal(data[prefaceSize:len(data)-checksumSize], m)
	if err == nil {
		err = m.check()
	}
	for i := 0; err == nil && i < len(m.Tables); i++ {
		err = m.Tables[i].prepare()
	}
	if err != nil {
		return nil, errs.Corrupt(path, prefaceSize, "%v", err)
	}
	return m, nil
}

func (t *Table) prepare() (err error) {
	t.Plan, err = keyplan.Compile(t.Schema)
	for i, x := range t.Schema.Indexes {
		folded := x.Folds() || !x.Unique && t.Schema.Indexes[0].Folds() // such entries end in the primary key
		t.Indexes[i].Stale = t.Indexes[i].Stale || folded && x.Persist && t.Unicode != keyplan.UnicodeVersion
	}
	return err
}

func (m *Manifest) check() error {
	if m.Store == "" || m.Log.File == 0 || m.NextFile == 0 {
		return errors.New("the store's identity, log position or file counter is missing")
	}
	ids, names, numbers := map[uint32]bool{}, map[string]bool{}, map[uint64]bool{}
	for _, t := range m.Tables {
		if t == nil || t.Schema == nil {
			return errors.New("a table has no description")
		}
		name := t.Schema.Name
		if ids[t.ID] || names[name] || t.ID >= m.NextTable {
			return fmt.Errorf("table %s: its name or its ID %d is not its own", name, t.ID)
		}
		ids[t.ID], names[name] = true, true
		if err := cmp.Or(t.check(), t.checkArchives(), t.Schema.CheckLineage()); err != nil {
			return fmt.Errorf("table %s: %w", name, err)
		}
		for file, size := range t.allFiles() {
			_, number, _ := ParseName(file)
			if number == 0 || number >= m.NextFile || numbers[number] || size <= 0 {
				return fmt.Errorf("table %s: file %s has a wrong number or size", name, file)
			}
			numbers[number] = true
		}
	}
	return nil
}

func (t *Table) check() error {
	if len(t.Indexes) != len(t.Schema.Indexes) {
		return errors.New("the indexes do not match the description")
	}
	if t.Rows < 0 || t.Rows > int64(t.Links) || (t.Links == 0) != (t.Directory.Number == 0) {
		return errors.New("the counts of rows and links do not match the page directory")
	}
	for i, x := range t.Schema.Indexes {
		backend, _ := index.Lookup(string(x.Backend)) // compiling the description refuses an unknown one
		stored := t.Indexes[i]
		if !x.Persist && len(stored.Files)+len(stored.Changes) > 0 || backend.KeepsTopology() && len(stored.Files) > 1 {
			return fmt.Errorf("index %s has too many files", x.Name)
		}
	}
	for _, s := range t.Segments {
		if s.Live < 0 || s.Live > s.Size || s.Dead() < 0 {
			return fmt.Errorf("segment %d has more live bytes than it holds", s.Number)
		}
	}
	return nil
}

// StageManifest writes the next manifest under its temporary name, and makes durable the name of
// every file written before it. The current manifest stays in force.
func (d Dir) StageManifest(m *Manifest) error {
	data, err := m.Encode()
	if err != nil {
		return err
	}
	if err := vfs.WriteFile(d.FS, d.Join(NextManifestName), data); err != nil {
		return err
	}
	d.count(len(data))
	return d.FS.SyncDir(d.Path)
}

// SwitchManifest puts the staged manifest in force. After an error a crash may leave either one.
func (d Dir) SwitchManifest() error {
	if err := d.FS.Rename(d.Join(NextManifestName), d.Join(ManifestName)); err != nil {
		return err
	}
	return d.FS.SyncDir(d.Path)
}

// WriteManifest stages a manifest and switches to it.
func (d Dir) WriteManifest(m *Manifest) error {
	if err := d.StageManifest(m); err != nil {
		return err
	}
	return d.SwitchManifest()
}
