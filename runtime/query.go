package runtime

import (
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/worktable/worktable/internal/engine"
)

// A Query is a table's All, or any step of one of its By methods. It is a value: it can be kept,
// extended and run again, and each run reads one instant of all its tables.
//
// The shaping methods apply in a fixed order, however they are chained: Where, OrderBy, Desc, After,
// Offset, Limit. A query that compares a key with NaN has no rows, and its writes and Watch give
// ErrInvalidKey.
//
// An operand of And, Or or Except stands for the rows that it would give by itself, with its own Where and
// Limit, and so does the query that they are called on. The order of the operands does not matter for speed.
// They panic if given a query from a different database, view or transaction.
type Query[R any] interface {
	// And keeps the rows that are in all of the others, in this query's order.
	And(others ...Query[R]) Query[R]
	// Except keeps the rows that are in none of the others, in this query's order.
	Except(others ...Query[R]) Query[R]
	// Or gives the rows that are in this query or any of the others, once each, in primary-key order.
	Or(others ...Query[R]) Query[R]

	// Where keeps the rows that pass keep, and every earlier Where.
	Where(keep func(R) bool) Query[R]
	// Desc makes the order descending, ties included.
	Desc() Query[R]
	// OrderBy sorts by compare, which returns a negative number if a comes first. A later OrderBy
	// breaks its ties, and the index breaks the rest.
	OrderBy(compare func(a, b R) int) Query[R]
	// After starts behind the place of last, which need not still be in the table. Its primary key is part
	// of the place, except that an automatic key left zero passes all the rows that tie with last. A nil or
	// empty field comes before all others. If last has no place, as with a NaN, reads panic with an error
	// that says why, and the methods that have an error return it. To page through a query, use Page.
	After(last R) Query[R]
	// Offset skips n rows. A negative n counts as 0.
	Offset(n int) Query[R]
	// Limit stops after n rows. A negative n counts as 0.
	Limit(n int) Query[R]
	// Unordered gives the same rows in whatever order is fastest. Where the order decides which rows those
	// are, as with After, Offset, Limit, First and Page, it changes nothing.
	Unordered() Query[R]

	// Rows streams the rows. No lock is held while the loop's body runs, so it may write to the
	// table; the loop does not see those writes.
	Rows() iter.Seq[R]
	// Cursor gives the rows one call at a time, as they are now.
	Cursor() Cursor[R]
	// Collect returns all the rows.
	Collect() []R
	// First returns the first row, if there is one.
	First() (R, bool)
	// Count returns the length that Collect would have.
	Count() int
	// Page returns up to n rows, and the token of the next page. The token "" starts, and next is ""
	// after the last page. Tokens are URL-safe and outlive a restart.
	//
	// A token that is damaged, or from another index or direction, is ErrInvalidKey; none leads outside
	// the query. With OrderBy, Offset or Limit, the error is errors.ErrUnsupported; see SortBy.
	Page(token string, n int) (rows []R, next string, err error)

	// Delete removes the rows in one transaction, and returns their number.
	Delete() (int, error)
	// Modify calls change once for each row and writes the results in one transaction. On any error
	// nothing is written. Rows may trade unique keys, but not change their primary key.
	Modify(change func(*R) error) (int, error)
	// Replace makes one commit after which the query has exactly these rows. It reads them all first, with no
	// lock held. Each is written as by Upsert, unless the stored row is equal but for its revision. The query's
	// other rows are deleted, with their cascades. Rows may trade unique keys.
	//
	// On any error nothing is written. Two rows with one key are ErrDuplicate. A row that the query would not
	// give is ErrInvalidKey, and so is another row that the writes would bring in, as into an operand's Limit.
	// With an Offset or Limit of the query's own, the error is errors.ErrUnsupported.
	Replace(rows iter.Seq[R]) (Replaced, error)

	// Watch yields each row as Existing, then one Synced, and then every change to the query's
	// rows in commit order. A row that enters or leaves the query is Inserted or Deleted.
	//
	// Unless the loop breaks, it ends with one error: the context's, ErrClosed or ErrLagged. It is
	// errors.ErrUnsupported at once on a view or transaction, with an OrderBy, SortBy, Offset or Limit of the
	// query's own, and if Of or Targets lead to another table. Await serves for those.
	Watch(ctx context.Context) iter.Seq2[Change[R], error]
	// WatchFrom is Watch without the Existing rows, for a table with revisions. It yields every change
	// after the revision, Synced once it has caught up, and then goes on. On a stored table it yields
	// only what is on disk. With history, a slow loop reads on from there and never lags. From 0, it starts
	// with the table's first commit.
	//
	// While only rows outside the query change, it yields Synced again with the table's revision: every
	// sixteenth of history= and at least once a minute, and before ErrClosed.
	//
	// It ends with ErrCompacted if some of those changes are gone, if a migration has changed values since,
	// or if the table does not have that revision, as after a restore.
	WatchFrom(ctx context.Context, revision uint64) iter.Seq2[Change[R], error]

	engine.Sealed
}

// A Cursor gives the rows of a query one at a time. It is for one goroutine at a time, and starts none. It
// closes itself after the last row, and the garbage collector closes one that is dropped before.
type Cursor[R any] interface {
	// Next returns the next row, or false at the end and after Close.
	Next() (R, bool)
	// Close lets go of the old rows that the cursor keeps.
	Close()
}

// Replaced counts the rows that Replace has written. Cascades are left out.
type Replaced struct{ Inserted, Updated, Deleted int }

// A Table is any table of a generated database, as Transact takes it.
type Table interface{ engine.TableHolder }

// A Change is one step of a Watch.
type Change[R any] struct {
	Kind ChangeKind
	Old  R // for Updated and Deleted
	New  R // for Existing, Inserted and Updated
	// Last is set on Synced and on the final change of each commit. A copy that has applied every
	// change up to here equals the query at one instant.
	Last bool
	// Revision is the commit's, or for Existing and Synced that of the table as the watch saw it. It is
	// zero on a table without revisions.
	Revision uint64
	// Time is when the change was committed, in UTC, on a table with history. A commit has one time in all
	// its tables, and a later commit a later one. It is zero for Existing and Synced, before the commit, and
	// for changes that a version of WorkTable without times has stored.
	Time time.Time
}

// ChangeKind says what a Change is.
type ChangeKind uint8

// The kinds of change.
const (
	Existing ChangeKind = iota + 1 // a row that was there when the watch began
	Synced                         // the end of those rows; for WatchFrom, that nothing is left to yield up to Revision
	Inserted
	Updated
	Deleted
)

// String returns the name of the constant.
func (k ChangeKind) String() string {
	if k < Existing || k > Deleted {
		return "ChangeKind(" + strconv.Itoa(int(k)) + ")"
	}
	return [...]string{"Existing", "Synced", "Inserted", "Updated", "Deleted"}[k-Existing]
}
