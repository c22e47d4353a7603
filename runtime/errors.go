package runtime

import "github.com/worktable/worktable/wal/errs"

// Errors match these with errors.Is. Their text names the table, index and key, or the file and offset.
var (
	// ErrNotFound means that no row has the primary key.
	ErrNotFound = errs.ErrNotFound
	// ErrDuplicate means that a primary or unique key is taken. See DuplicateError.
	ErrDuplicate = errs.ErrDuplicate
	// ErrInvalidKey means that a key is NaN, that a primary key is nil, that Modify changed a primary key,
	// or that a page token is damaged.
	ErrInvalidKey = errs.ErrInvalidKey
	// ErrInvalid means that a row breaks a nonzero or check= clause, or has a type in an any that cannot be kept.
	ErrInvalid = errs.ErrInvalid
	// ErrTooLarge means that a limit was passed: 16 MiB a row, 4 KiB a key, 1 GiB a commit, nesting
	// 100 deep, or the range of an automatic key's type.
	ErrTooLarge = errs.ErrTooLarge
	// ErrReadOnly means a write to a view, or to a store that was opened with ReadOnly.
	ErrReadOnly = errs.ErrReadOnly
	// ErrClosed means that the database, view or transaction has ended. Reads of an ended view or
	// transaction have no error to return, so they panic with this one.
	ErrClosed = errs.ErrClosed
	// ErrLocked means that the store is open already, in this process or another.
	ErrLocked = errs.ErrLocked
	// ErrCorrupt means that stored bytes are damaged. The files are left as they are.
	ErrCorrupt = errs.ErrCorrupt
	// ErrSchema means that the store does not fit the program's tables. The text says what to do.
	ErrSchema = errs.ErrSchema
	// ErrLagged ends a Watch that has fallen more than 65,536 changes or 64 MiB behind its range.
	// One commit counts for at most a quarter of that.
	ErrLagged = errs.ErrLagged
	// ErrFailed means that the disk could not store a write. Reads go on. A full disk refuses a write with
	// no trace, and writes resume once there is room. After an I/O error they are refused until the store
	// is reopened, and those that were waiting for their sync may then be there.
	ErrFailed = errs.ErrFailed
	// ErrInTransaction means that a call from inside a transaction went through the database, and could
	// have waited for that transaction or outlasted its rollback. Commit in a transaction's function gives it too.
	ErrInTransaction = errs.ErrInTransaction
	// ErrUndeclared means that a transaction used a table that it was not given, and so has rolled back.
	// Reading a table that a view of the past lacks panics with it.
	ErrUndeclared = errs.ErrUndeclared
	// ErrConflict means that UpdateIf or DeleteIf did not find the row at that revision. If they found no
	// row at all, the error matches ErrNotFound too.
	ErrConflict = errs.ErrConflict
	// ErrCompacted means that WatchFrom was asked for changes that are not kept, or for a revision that
	// the table has not reached.
	ErrCompacted = errs.ErrCompacted
	// ErrReference means that a row would refer to one that does not exist. The text names both.
	ErrReference = errs.ErrReference
)

// DuplicateError is the error behind ErrDuplicate; errors.As finds it as a *DuplicateError. Its
// string fields Table, Index and Key say what was taken.
type DuplicateError = errs.DuplicateError
