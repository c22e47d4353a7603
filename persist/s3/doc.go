// Package s3 keeps a store copied to an S3 bucket, and restores it from there.
//
// [Start] copies in the background: the bytes that the bucket lacks, and then a manifest that names
// them. So the bucket always holds one complete copy, of a prefix of the synced commits, wherever an
// upload is cut. Writes to the database never wait for the bucket. [Restore] makes a store from the
// copy, and checks every checksum. [RestoreAt] does so as of an earlier time.
//
// A prefix has one writer. A store that lacks commits of the copy, or finds another writer at work,
// gets [ErrConflict] and changes nothing. That rests on the server's conditional PUTs (If-Match and
// If-None-Match); [Status] says if the server ignores them.
//
// Other errors match those of package runtime, such as ErrCorrupt and ErrClosed.
package s3
