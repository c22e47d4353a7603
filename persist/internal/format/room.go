package format

import "errors"

// CheckRoom writes so many bytes to a file and removes it again, which fails if the disk has no room for
// them. Unlike asking the system, that works on any vfs.FS, and minds quotas. The file has the name of
// a segment with a number that none has, so that one left by a crash is a leftover like any other.
func (d Dir) CheckRoom(bytes int64) error {
	name := SegmentFile.Name(0)
	file, err := d.FS.Create(d.Join(name))
	if err != nil {
		return err
	}
	filler := make([]byte, min(bytes, writeBytes))
	for offset := int64(0); err == nil && offset < bytes; offset += int64(len(filler)) {
		_, err = file.WriteAt(filler[:min(bytes-offset, writeBytes)], offset)
	}
	return errors.Join(err, file.Close(), d.Remove(name))
}
