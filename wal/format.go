package wal

import (
	"encoding/binary"
	"hash/crc32"
	"math"
)

const (
	magic         = "WTLOG\r\n\x1a"
	formatVersion = 3 // and the earlier ones are read too

	versionOffset   = 8
	saltOffset      = 12
	numberOffset    = 16
	markOffset      = 28
	fileHeaderSize  = 40
	frameHeaderSize = 29
	kindOffset      = 4
	sealSize        = 4 // of a seal's payload: the salt of the next file
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

// endsInChecksum reports whether b's last four bytes are the checksum of the rest.
func endsInChecksum(b []byte) bool {
	n := len(b) - 4
	return le.Uint32(b[n:]) == checksum(b[:n])
}

func encodeFileHeader(number uint64, salt uint32) []byte {
	b := le.AppendUint32([]byte(magic), formatVersion)
	b = le.AppendUint32(b, salt)
	b = le.AppendUint64(b, number)
	b = le.AppendUint32(b, checksum(b))
	return append(b, encodeMark(0)...)
}

// encodeMark says that the file's first length bytes were synced before the mark was written. That
// stays true when the file grows, so a mark never has to be cleared.
func encodeMark(length int64) []byte {
	b := le.AppendUint64(nil, uint64(length))
	return le.AppendUint32(b, checksum(b))
}

// decodeMark gives 0 for a mark that fails its checksum, since a crash can tear its overwrite.
func decodeMark(b []byte) int64 {
	if !endsInChecksum(b) {
		return 0
	}
	return int64(min(le.Uint64(b), math.MaxInt64))
}

type frameKind uint8

// A frame holds either whole commits or part of one, so a torn tail is always cut between frames.
const (
	frameWhole frameKind = iota + 1
	frameFirst
	frameMiddle
	frameLast
	frameSeal
)

func (k frameKind) valid() bool     { return k >= frameWhole && k <= frameSeal }
func (k frameKind) continues() bool { return k == frameMiddle || k == frameLast }

// holds reports whether a frame of this kind can have a payload of a size.
func (k frameKind) holds(size int) bool {
	if k == frameSeal {
		return size == 0 || size == sealSize
	}
	return size > 0
}

type frameHeader struct {
	kind       frameKind
	length     uint32
	payloadCRC uint32
	event      uint64 // of the first record; in a seal, the next event
	synced     uint64 // how much of the file was synced when this frame was made
}

// headerCheck ties a frame header to its file and offset. The salt is random, so neither a row's
// contents nor another file's stale blocks can pass for a frame.
func headerCheck(header []byte, salt uint32, offset int64) uint32 {
	return checksum(header[kindOffset:frameHeaderSize]) ^ salt ^ uint32(offset) ^ uint32(offset>>32)
}

func (h frameHeader) put(b []byte, salt uint32, offset int64) {
	b[kindOffset] = byte(h.kind)
	le.PutUint32(b[5:], h.length)
	le.PutUint32(b[9:], h.payloadCRC)
	le.PutUint64(b[13:], h.event)
	le.PutUint64(b[21:], h.synced)
	le.PutUint32(b, headerCheck(b, salt, offset))
}

func decodeFrameHeader(b []byte, salt uint32, offset int64) (frameHeader, bool) {
	kind := frameKind(b[kindOffset])
	if !kind.valid() || le.Uint32(b) != headerCheck(b, salt, offset) {
		return frameHeader{}, false
	}
	return frameHeader{kind, le.Uint32(b[5:]), le.Uint32(b[9:]), le.Uint64(b[13:]), le.Uint64(b[21:])}, true
}

// Flags that share a record's first byte with its Op. The queue uses opMore too.
const (
	opMore Op = 0x80 // the commit has another record
	opAuto Op = 0x40 // the record has an auto counter
)

func appendRecord(b []byte, r *Record) []byte {
	tag := r.Op
	if r.Auto != 0 {
		tag |= opAuto
	}
	b = append(b, byte(tag))
	b = binary.AppendUvarint(b, uint64(r.Table))
	b = binary.AppendUvarint(b, uint64(r.Link))
	if r.Auto != 0 {
		b = binary.AppendUvarint(b, r.Auto)
	}
	b = binary.AppendUvarint(b, uint64(len(r.Row)))
	return append(b, r.Row...)
}

// recordDecoder walks a payload, which it holds twice: rows alias text, as they outlive data.
type recordDecoder struct {
	data      []byte
	text      string
	at        int
	malformed bool
}

func (d *recordDecoder) number(limit uint64) uint64 {
	if d.at < len(d.data) && d.data[d.at] < 0x80 { // which is below every limit
		d.at++
		return uint64(d.data[d.at-1])
	}
	v, n := binary.Uvarint(d.data[d.at:])
	if n <= 0 || v > limit {
		d.malformed = true
		return 0
	}
	d.at += n
	return v
}

// next decodes a record from a payload that is not exhausted.
func (d *recordDecoder) next() (r Record, more, ok bool) {
	tag := Op(d.data[d.at])
	d.at++
	r.Op = tag &^ (opMore | opAuto)
	r.Table = uint32(d.number(math.MaxUint32))
	r.Link = uint32(d.number(math.MaxUint32))
	if tag&opAuto != 0 {
		r.Auto = d.number(math.MaxUint64)
	}
	length := int(d.number(MaxCommit))
	if d.malformed || !r.Op.valid() || length > len(d.data)-d.at {
		return Record{}, false, false
	}
	r.Row = d.text[d.at : d.at+length]
	d.at += length
	return r, tag&opMore != 0, true
}
