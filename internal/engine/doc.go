// Package engine holds the tables of a database: rows, indexes, writes, snapshots, transactions and
// queries. It works on encoded rows and has no type parameters; package impl gives them their Go types.
// docs/internals/architecture.md explains the words used here, and follows a write and a read.
//
// # Where things are
//
//	db, open, table, contents      what a database is made of
//	version, directory, links      rows
//	index, entries, moves, warm    keys
//	shortread, probe, read         point reads, with sequence
//	stage, rules, commit           the steps of every write
//	write, modify, claim, gate     single-row writes, with shortwrite
//	tx*, tablelock, writeset       transactions
//	overlay*                       private writes on a snapshot: forks, and views of the past
//	activity, goroutine            calls that would wait for their own goroutine
//	snapshot, retained, view       the past that readers still see
//	deadentries                    its index entries
//	earlysnapshot                  queries during a large commit
//	shown, holdback                keeping readers from what is not synced
//	span, cursor*, gaps            walking an index
//	query*, after, walk, sort      queries
//	page, scout, counts            more ways to read them
//	sharers                        rows of the past that share a unique key
//	combine, row*, selectors       combined queries, with streams and listing
//	listeners, feed, watch*        waiting for changes, with await*
//	revisions, history, resume     numbering commits, and reading those of the past
//	references, expiry*            what other tags ask for
//	repack, replica, verify        whole tables
//
// # Lock order
//
// A goroutine takes locks in this order, and several of one kind by ascending number.
//
//  1. Table locks, for a transaction, and after them queryCallbacks.
//  2. Gates, in any order, since only the holder of a table's lock holds its gate beside another.
//  3. The stripe of a primary key.
//  4. A table's revising lock, if keys depend on the revision.
//  5. The stripes of other unique keys, index by index.
//  6. The revising lock otherwise.
//  7. The rounds' lock, and after it publishing locks.
//  8. Lanes.
//  9. The lock of a table's feeds, and after it that of its dead entries or its history.
//
// Only the first two are held while a user's callback runs. Under -race, lockcheck.go checks that
// functions get the locks that they need.
package engine
