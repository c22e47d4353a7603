package engines

import (
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	_ "github.com/mattn/go-sqlite3" // the C library, which is faster than its translations into Go

	"github.com/worktable/worktable/probes/internal/tables/oldkey"
)

// Rows go in many to a statement, since each call into C has a price.
const rowsPerStatement = 100

// connectSQLite opens a fully synced database on one connection that owns the file and caches all of it.
func connectSQLite(dir, journal, schema string) (*sql.DB, error) {
	db, err := sql.Open("sqlite3", filepath.Join(dir, "sqlite.db")+"?_journal_mode="+journal+
		"&_synchronous=FULL&_locking_mode=EXCLUSIVE&_mutex=no&_cache_size=-1048576&_stmt_cache_size=16")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if _, err := db.Exec("PRAGMA mmap_size = 2000000000; PRAGMA temp_store = MEMORY; PRAGMA fullfsync = ON;" + schema); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// insertAll inserts rows in one transaction. SQLite's integers are signed, so keys pass as int64.
func insertAll[Row any](db *sql.DB, table string, rows []Row, appendValues func([]any, Row) []any) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	var values []any
	for chunk := range slices.Chunk(rows, rowsPerStatement) {
		values = values[:0]
		for _, row := range chunk {
			values = appendValues(values, row)
		}
		tuple := ",(?" + strings.Repeat(",?", len(values)/len(chunk)-1) + ")"
		// With OR ROLLBACK, SQLite keeps no journal for undoing a single statement.
		if _, err := tx.Exec("INSERT OR ROLLBACK INTO "+table+" VALUES "+strings.Repeat(tuple, len(chunk))[1:], values...); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}

type sqliteStore struct {
	db                           *sql.DB
	insert, byID, byRef, byGroup *sql.Stmt
	reads                        readErrors
}

func openSQLite(dir string) (Store, error) {
	db, err := connectSQLite(dir, "WAL", `
		CREATE TABLE IF NOT EXISTS item (
			id INTEGER PRIMARY KEY, ref TEXT NOT NULL UNIQUE, grp INTEGER, price INTEGER, stock INTEGER, note TEXT);
		CREATE INDEX IF NOT EXISTS item_grp ON item (grp)`)
	if err != nil {
		return nil, err
	}
	s := &sqliteStore{db: db}
	for statement, text := range map[**sql.Stmt]string{
		&s.insert:  "INSERT INTO item VALUES (?,?,?,?,?,?)",
		&s.byID:    "SELECT * FROM item WHERE id = ?",
		&s.byRef:   "SELECT * FROM item WHERE ref = ?",
		&s.byGroup: "SELECT * FROM item WHERE grp = ?",
	} {
		if *statement, err = db.Prepare(text); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	return s, nil
}

func appendItem(values []any, item Item) []any {
	return append(values, int64(item.ID), item.Ref, int64(item.Group), int64(item.Price), int64(item.Stock), item.Note)
}

func (s *sqliteStore) Insert(item Item) error {
	return errorOf(s.insert.Exec(appendItem(nil, item)...))
}
func (s *sqliteStore) Load(batch []Item) error { return insertAll(s.db, "item", batch, appendItem) }

func (s *sqliteStore) scanItem(scan func(...any) error) (item Item, ok bool) {
	var id, group, price, stock int64
	if err := scan(&id, &item.Ref, &group, &price, &stock, &item.Note); errors.Is(err, sql.ErrNoRows) || !s.reads.ok(err) {
		return Item{}, false
	}
	item.ID, item.Group, item.Price, item.Stock = uint64(id), uint64(group), uint64(price), uint64(stock)
	return item, true
}

func (s *sqliteStore) Get(id uint64) (Item, bool) { return s.scanItem(s.byID.QueryRow(int64(id)).Scan) }
func (s *sqliteStore) GetByRef(ref string) (Item, bool) {
	return s.scanItem(s.byRef.QueryRow(ref).Scan)
}
func (s *sqliteStore) Group(group uint64) uint64 { return s.digest(s.byGroup.Query(int64(group))) }

func (s *sqliteStore) All() uint64 { return s.digest(s.db.Query("SELECT * FROM item")) }

func (s *sqliteStore) digest(rows *sql.Rows, err error) (digests uint64) {
	if !s.reads.ok(err) {
		return 0
	}
	for rows.Next() {
		item, _ := s.scanItem(rows.Scan)
		digests += item.Digest()
	}
	s.reads.ok(rows.Err())
	return digests
}

func (s *sqliteStore) Tidy() error  { return errorOf(s.db.Exec("PRAGMA wal_checkpoint(TRUNCATE)")) }
func (s *sqliteStore) Close() error { return errors.Join(s.reads.first, s.db.Close()) }

// sqliteTickets uses a rollback journal, which writes a new table's pages once where WAL mode writes them twice.
type sqliteTickets struct{ db *sql.DB }

func openSQLiteTickets(dir, schema string) (sqliteTickets, error) {
	db, err := connectSQLite(dir, "TRUNCATE", schema)
	return sqliteTickets{db}, err
}

func createSQLiteTickets(dir string) (OldTickets, error) {
	return openSQLiteTickets(dir, `
		CREATE TABLE IF NOT EXISTS ticket (id INTEGER PRIMARY KEY, code INTEGER, grp INTEGER, note TEXT)`)
}

// rekeySQLite follows SQLite's procedure for changing a table. Sorting the rows first and indexing them
// afterwards is its fastest order.
func rekeySQLite(dir string) (NewTickets, error) {
	return openSQLiteTickets(dir, `
		PRAGMA threads = 4;
		BEGIN;
		CREATE TABLE rekeyed (id INTEGER, code INTEGER PRIMARY KEY, grp INTEGER, note TEXT);
		INSERT OR ROLLBACK INTO rekeyed SELECT * FROM ticket ORDER BY code;
		DROP TABLE ticket;
		ALTER TABLE rekeyed RENAME TO ticket;
		CREATE INDEX ticket_grp ON ticket (grp);
		COMMIT`)
}

func (s sqliteTickets) Load(batch []oldkey.Ticket) error {
	return insertAll(s.db, "ticket", batch, func(values []any, ticket oldkey.Ticket) []any {
		return append(values, int64(ticket.ID), int64(ticket.Code), int64(ticket.Group), ticket.Note)
	})
}

// Tidy builds the index, which is quicker than keeping it up during the load.
func (s sqliteTickets) Tidy() error {
	return errorOf(s.db.Exec("CREATE INDEX ticket_grp ON ticket (grp)"))
}
func (s sqliteTickets) Close() error { return s.db.Close() }

func (s sqliteTickets) Len() (n int, err error) {
	err = s.db.QueryRow("SELECT count(*) FROM ticket").Scan(&n)
	return n, err
}

func (s sqliteTickets) Get(code uint64) (oldkey.Ticket, error) {
	ticket := oldkey.Ticket{Code: code}
	row := s.db.QueryRow("SELECT id, grp, note FROM ticket WHERE code = ?", int64(code))
	err := row.Scan(&ticket.ID, &ticket.Group, &ticket.Note)
	return ticket, err
}

func (s sqliteTickets) GroupLen(group uint64) (n int, err error) {
	err = s.db.QueryRow("SELECT count(*) FROM ticket WHERE grp = ?", int64(group)).Scan(&n)
	return n, err
}
