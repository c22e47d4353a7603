package raftstore_test

import (
	"errors"
	"math/big"
	"time"

	wt "github.com/worktable/worktable/runtime"
	after "github.com/worktable/worktable/runtime/raftstore/testdata/after/terms"
	before "github.com/worktable/worktable/runtime/raftstore/testdata/before/terms"
)

//go:generate go tool worktablegen -db Bank -type Account,Posting,Voucher -output bank_gen_test.go
//go:generate go tool worktablegen -db NextBank -type Account,Posting,NextVoucher -output nextbank_gen_test.go
//go:generate go tool worktablegen -db Later -type LaterAccount,journal -output later_gen_test.go
//go:generate go tool worktablegen -db Hotel -type Room,Guest -output hotel_gen_test.go
//go:generate go tool worktablegen -db Hostel -type ShortRoom,Guest -output hostel_gen_test.go
//go:generate go tool worktablegen -db Passes -type Pass -output passes_gen_test.go

type Account struct {
	Name    string `wt:"pk,persist"`
	Balance int32
	Memo    string
}

// A Posting records one deposit. Token is not unique, so that one applied twice would show.
type Posting struct {
	ID      uint64 `wt:"pk,auto,persist=false"`
	Token   int    `wt:"index"`
	Balance int32
}

// A Voucher can be used once.
type Voucher struct {
	Token  int          `wt:"pk,persist"`
	Serial int          `wt:"unique"`
	Terms  before.Terms `wt:"codec=json"`
	Stamp  before.Stamp
}

// NextVoucher is Voucher in the next release, where it can be used again, and its JSON and its protobuf
// message have each gained a field.
type NextVoucher struct {
	Token  int         `wt:"pk,persist,table=Voucher"`
	Serial int         `wt:"index"`
	Terms  after.Terms `wt:"codec=json"`
	Stamp  after.Stamp
}

// LaterAccount is Account in a later release.
type LaterAccount struct {
	Limit big.Int
	Funds int64  `wt:"was=Balance;index"`
	Name  string `wt:"pk,table=Account"`
}

// journal is Posting in a later release. It is unexported, which must not keep LaterAccount from gaining its big.Int.
type journal struct {
	ID      uint64 `wt:"pk,table=Journal,auto"`
	Token   int
	Balance int32
}

type deposit struct {
	Account string
	Amount  int32
	Token   int
	Memo    string `json:",omitempty"`
	Voucher int    `json:",omitempty"` // its serial
	Then    string `json:",omitempty"` // "fail", "panic", or "erase" the posting
}

var errDeclined = errors.New("declined")

func applyDeposit(tx *BankTx, d deposit) (Posting, error) {
	if d.Voucher != 0 {
		if _, err := tx.Voucher.Insert(Voucher{d.Token, d.Voucher, before.Terms{Amount: d.Amount}, before.Stamp{Office: 1}}); err != nil {
			return Posting{}, err
		}
	}
	return post(tx.Account, tx.Posting, d)
}

func applyNextDeposit(tx *NextBankTx, d deposit) (Posting, error) {
	if d.Voucher != 0 {
		if _, err := tx.NextVoucher.Insert(NextVoucher{d.Token, d.Voucher, after.Terms{Amount: d.Amount}, after.Stamp{Office: 1}}); err != nil {
			return Posting{}, err
		}
	}
	return post(tx.Account, tx.Posting, d)
}

type accountTable interface {
	Get(string) (Account, bool)
	Upsert(Account) (string, error)
	All() wt.Query[Account]
}

type postingTable interface {
	Insert(Posting) (uint64, error)
	Delete(uint64) error
	All() wt.Query[Posting]
}

func post(accounts accountTable, postings postingTable, d deposit) (Posting, error) {
	account, _ := accounts.Get(d.Account)
	account = Account{Name: d.Account, Balance: account.Balance + d.Amount, Memo: d.Memo}
	if _, err := accounts.Upsert(account); err != nil {
		return Posting{}, err
	}
	posting := Posting{Token: d.Token, Balance: account.Balance}
	var err error
	if posting.ID, err = postings.Insert(posting); err != nil {
		return Posting{}, err
	}
	switch d.Then {
	case "fail":
		err = errDeclined
	case "panic":
		panic("out of order")
	case "erase":
		err = postings.Delete(posting.ID)
	}
	return posting, err
}

type Room struct {
	ID    int       `wt:"pk,history=24h"`
	Rev   uint64    `wt:"revision"`
	Start time.Time `wt:"index,expire=1h"`
}

type Guest struct {
	ID   int `wt:"pk"`
	Room int `wt:"index,ref=Room,cascade"`
}

// ShortRoom is Room in a later release.
type ShortRoom struct {
	Note  string
	ID    int       `wt:"pk,history=24h,table=Room"`
	Rev   uint64    `wt:"revision"`
	Start time.Time `wt:"index,expire=1m"`
}

// A Pass has the parts whose bytes the program's own code makes.
type Pass struct {
	ID    int   `wt:"pk;index=Ends()"`
	Prefs Prefs `wt:"codec=json"`
	Until int64
}

type Prefs struct {
	Tags []string `json:",omitempty"`
}

// passZone stands for the local zone of a node's machine.
var passZone = time.UTC

func (p *Pass) Ends() time.Time { return time.Unix(p.Until, 0).In(passZone) }
