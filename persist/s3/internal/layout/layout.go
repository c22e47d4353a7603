// Package layout describes the objects of a copy, and does no I/O:
//
//	worktable.json                      the manifest, only ever replaced by a conditional PUT
//	worktable.parts/<serial>-<sha256>   a range of one of the store's files, or the manifest of a point
//	worktable.probe                     there for a moment, while a writer tries out conditional PUTs
//
// A manifest needs only parts that the one before it needs, itself or through its points, and parts
// with its own serial if that is higher. So once a manifest is stored, a part that it does not need, and
// whose serial is not higher, is never needed again, whoever writes next. Clean-up needs no lock.
//
// A part is named after its contents, so an upload that is repeated, late or another writer's cannot
// change one.
package layout

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"time"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/wal/errs"
)

// Names under the prefix, and the sizes that readers accept.
const (
	ManifestName = "worktable.json"
	PartsFolder  = "worktable.parts/"
	ProbeName    = "worktable.probe"
	MaxManifest  = 256 << 20
	MaxPart      = 8 << 20
)

// Releases before the store's format 3 wrote version 1, which has no points and no beat.
const firstVersion, formatVersion = 1, 3

// A Manifest describes one complete copy, and who writes it. Before the first upload it has only the writer.
type Manifest struct {
	Serial uint64        `json:"serial"`
	Beat   uint64        `json:"beat"`   // counts manifests, also those that only renew the lease
	Writer string        `json:"writer"` // random for each copier
	Lease  time.Duration `json:"lease"`  // the writer stores another within this time; 0 if it has stopped
	Time   time.Time     `json:"time"`   // by the writer's clock

	Store      string `json:"store"`      // the store's identity
	Event      uint64 `json:"event"`      // the last commit
	Checkpoint []byte `json:"checkpoint"` // the store's own manifest
	Files      []File `json:"files"`

	Copied time.Time `json:"copied,omitzero"`  // when the upload was complete
	Points []Point   `json:"points,omitempty"` // oldest first
}

// HasCopy reports whether an upload has been completed.
func (m *Manifest) HasCopy() bool { return len(m.Checkpoint) > 0 }

// A File is one of the store's files.
type File struct {
	Name  string `json:"name"`
	Parts []Part `json:"parts"`
}

// A Part is the next Size bytes of a file. One that is still to be uploaded has only its size.
type Part struct {
	Size   int64  `json:"size"`
	Serial uint64 `json:"serial"`
	SHA256 string `json:"sha256"`
}

// NewPart describes data as a part for the manifest with a serial.
func NewPart(serial uint64, data []byte) Part { return Part{int64(len(data)), serial, checksum(data)} }

// Uploaded reports whether the part has an object.
func (p Part) Uploaded() bool { return p.SHA256 != "" }

// Holds reports whether data is the part's contents.
func (p Part) Holds(data []byte) bool { return p == NewPart(p.Serial, data) }

// Name returns the name of the part's object.
func (p Part) Name() string { return fmt.Sprintf("%s%012d-%s", PartsFolder, p.Serial, p.SHA256) }

var partName = regexp.MustCompile(`^` + regexp.QuoteMeta(PartsFolder) + `([0-9]{12,18})-[0-9a-f]{64}$`)

// PartSerial returns the serial in an object's name, or false if the object is not a part.
func PartSerial(name string) (uint64, bool) {
	match := partName.FindStringSubmatch(name)
	if match == nil {
		return 0, false
	}
	serial, err := strconv.ParseUint(match[1], 10, 64)
	return serial, err == nil
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Length returns the bytes that parts cover.
func Length(parts []Part) (n int64) {
	for _, p := range parts {
		n += p.Size
	}
	return n
}

// Image returns what the store calls the same copy.
func (m *Manifest) Image() persist.Image {
	image := persist.Image{Event: m.Event, Manifest: m.Checkpoint}
	for _, f := range m.Files {
		image.Files = append(image.Files, persist.File{Name: f.Name, Size: Length(f.Parts)})
	}
	return image
}

// PartNames returns the set of objects that the latest copy needs.
func (m *Manifest) PartNames() map[string]bool {
	names := map[string]bool{}
	for _, f := range m.Files {
		for _, p := range f.Parts {
			names[p.Name()] = true
		}
	}
	return names
}

// Missing returns the parts that the manifest needs and a later listing lacks.
func (m *Manifest) Missing(names []string) map[string]bool {
	missing := m.PartNames()
	for _, name := range names {
		delete(missing, name)
	}
	return missing
}

// Garbage returns those of the objects that are parts, and that neither m nor a later manifest needs.
// earlier has the manifests of m's points.
func (m *Manifest) Garbage(names []string, earlier ...*Manifest) (garbage []string) {
	needed := m.PartNames()
	for _, p := range m.Points {
		needed[p.Object.Name()] = true
	}
	for _, state := range earlier {
		maps.Copy(needed, state.PartNames())
	}
	for _, name := range names {
		if serial, ok := PartSerial(name); ok && serial <= m.Serial && !needed[name] {
			garbage = append(garbage, name)
		}
	}
	return garbage
}

type envelope struct {
	Format int             `json:"worktable"`
	SHA256 string          `json:"sha256"` // of Copy, exactly as it is written
	Copy   json.RawMessage `json:"copy"`
}

// Encode returns the manifest's object.
func (m *Manifest) Encode() ([]byte, error) {
	body, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(envelope{formatVersion, checksum(body), body})
	if len(data) > MaxManifest {
		return nil, fmt.Errorf("%w: the copy's manifest would have %d bytes, and the limit is %d", errs.ErrTooLarge, len(data), MaxManifest)
	}
	return data, err
}

// Decode checks and decodes a manifest's object. The path is for errors.
func Decode(path string, data []byte) (*Manifest, error) {
	corrupt := func(why string) error { return fmt.Errorf("%w: %s %s", errs.ErrCorrupt, path, why) }
	var e envelope
	var m Manifest
	switch err := json.Unmarshal(data, &e); {
	case err != nil || e.Format < formatVersion && e.Format != firstVersion:
		return nil, corrupt("is not the manifest of a copy")
	case e.Format > formatVersion:
		return nil, fmt.Errorf("%w: %s has format version %d, and this program reads %d", errs.ErrSchema, path, e.Format, formatVersion)
	case checksum(e.Copy) != e.SHA256:
		return nil, corrupt("fails its checksum")
	}
	if err := json.Unmarshal(e.Copy, &m); err != nil {
		return nil, corrupt("is malformed: " + err.Error())
	}
	if e.Format == firstVersion {
		m.Copied, m.Beat = m.Time, m.Serial
	}
	possible := func(p Part, limit int64) bool {
		return partName.MatchString(p.Name()) && p.Serial <= m.Serial && p.Size > 0 && p.Size <= limit
	}
	for _, f := range m.Files {
		for _, p := range f.Parts {
			if !possible(p, MaxPart) {
				return nil, corrupt(fmt.Sprintf("lists an impossible part of %q", f.Name))
			}
		}
	}
	for _, p := range m.Points {
		if !possible(p.Object, MaxManifest) {
			return nil, corrupt("lists an impossible point")
		}
	}
	return &m, nil
}
