package inspect

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/internal/fieldwalk"
	"github.com/worktable/worktable/internal/rowjson"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// A table is one of the database's, and how much of it is shown. It does not change once Handler returns.
type table struct {
	handle   engine.Handle
	plan     *keyplan.Plan
	hidden   map[*schema.Field]bool
	unlisted bool
	sealer   cipher.AEAD
}

func newTable(handle engine.Handle) *table {
	t := &table{handle: handle, plan: handle.Table().Plan(), hidden: map[*schema.Field]bool{}}
	for _, f := range fieldwalk.All(t.plan.Table, t.plan.Table.Row) {
		if f.Hidden {
			t.hidden[f] = true
		}
	}
	key := make([]byte, 32)
	// None of these can fail with a key of that size.
	_, _ = rand.Read(key)
	block, _ := aes.NewCipher(key)
	t.sealer, _ = cipher.NewGCMWithRandomNonce(block)
	return t
}

func (t *table) hidesKey() bool { return t.hides(t.plan.Indexes[0]) }

// seal encrypts a page's token if the primary key is hidden, since the token holds one.
func (t *table) seal(token string) string {
	if token == "" || !t.hidesKey() {
		return token
	}
	return base64.RawURLEncoding.EncodeToString(t.sealer.Seal(nil, nil, []byte(token), nil))
}

func (t *table) unseal(sealed string) (string, error) {
	if sealed == "" || !t.hidesKey() {
		return sealed, nil
	}
	data, _ := base64.RawURLEncoding.DecodeString(sealed) // Open refuses what is left of a damaged one
	token, err := t.sealer.Open(nil, nil, data, nil)
	if err != nil {
		return "", fmt.Errorf("%w: the page token is damaged, or from another run of the program", errs.ErrInvalidKey)
	}
	return string(token), nil
}

// A printer writes the rows of one table for one request.
type printer struct {
	rows    *rowcodec.Printer
	primary *keyplan.IndexPlan // nil if it is hidden
	entries keyplan.Entries

	hidesRevision bool
}

func (t *table) printer() *printer {
	p := &printer{rows: t.plan.Printer()}
	p.rows.Readable, p.rows.Omit = rowjson.Readable, t.hidden
	if d := t.plan.Table; d.Revision != nil {
		p.hidesRevision = fieldwalk.Touches(d, d.Revision, t.hidden)
	}
	if !t.hidesKey() {
		p.primary = t.plan.Indexes[0]
	}
	return p
}

// row returns nil for "", which is no row.
func (p *printer) row(row string) json.RawMessage {
	if row == "" {
		return nil
	}
	return slices.Clone(p.rows.Line(row))
}

// key returns a row's primary key as a query takes it.
func (p *printer) key(row string) (texts []string) {
	if p.primary == nil || p.primary.Entries(&p.entries, row) != nil {
		return nil
	}
	var fixed keyplan.Bounds
	for field := range p.primary.Fields {
		var value keyplan.Arg
		value, fixed = p.primary.NextValue(&fixed, p.entries.At(0))
		texts = append(texts, p.primary.FormatValue(field, value))
	}
	return texts
}
