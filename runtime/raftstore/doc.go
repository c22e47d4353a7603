// Package raftstore replicates a generated database across machines with Raft (hashicorp/raft).
//
// A program gives [Open] an empty database from NewDB, and a function that applies one command in a
// transaction. [Node.Propose] puts a command in the replicated log; every node then runs the function
// on it, in the same order, and the proposer gets the result. The log and its snapshots are the
// durable state, and the database is rebuilt from them at each start.
//
// # Guarantees
//
// A command whose result was returned is on the disks of a majority of the voters. Each node's
// database reflects a prefix of the log, with every command in it once, and gives the same automatic
// keys as the others.
//
// Reads use the database itself: point reads, queries, views and watches. They are local, and may be
// behind the cluster. A read that follows [Node.Barrier] is linearizable. Writes to the database give
// wt.ErrReadOnly.
//
// # The function must be deterministic
//
// What it writes, and whether it fails, may depend only on the command and the transaction: not on
// the clock, random numbers, the order of a map, the local time zone or anything outside. Put such
// values in the command. The nodes compare checksums of their tables, and one that differs from a majority
// stops with [ErrDrifted].
//
// # Releases
//
// An acknowledged outcome never changes. A release that replays or follows the commands of another is held
// to what they did there: it leaves out a command that was refused, and stops with wt.ErrSchema at one that
// was applied and that it would refuse.
package raftstore
