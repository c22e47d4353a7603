package keyplan

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/worktable/worktable/persist/schema"
)

// shownText is how much of a long key goes into a message.
const shownText = 100

// nullText stands for nil.
const nullText = "null"

// Format returns the key in a tree entry as people write it. The entry may be damaged.
func (x *IndexPlan) Format(entry string) string {
	var buf [4]Arg
	args, _, _ := cutParts(buf[:0], x.parts, entry)
	shown := make([]string, len(x.parts))
	for i := range x.parts {
		shown[i] = "?"
		if i < len(args) {
			shown[i] = x.parts[i].shortened(args[i])
		}
	}
	return listOf(shown)
}

func listOf(items []string) string {
	if len(items) == 1 {
		return items[0]
	}
	return "(" + strings.Join(items, ", ") + ")"
}

func (f *keyPart) shortened(a Arg) string {
	if len(a.Text) <= shownText {
		return f.format(a)
	}
	a.Text = a.Text[:shownText]
	return f.format(a) + "..."
}

// FormatValue writes a value of one of the index's fields so that ParseValue reads it back.
func (x *IndexPlan) FormatValue(field int, value Arg) string {
	parts := x.partsOf(field)
	args := value.AppendParts(nil, len(parts))
	if f := &parts[0]; len(parts) == 1 && f.kind == schema.String && !value.Nil && !f.marked {
		return value.Text
	}
	shown := make([]string, len(parts))
	for i := range parts {
		shown[i] = parts[i].format(args[i])
	}
	return listOf(shown)
}

func (f *keyPart) format(a Arg) string {
	if a.Nil {
		return nullText
	}
	switch f.class {
	case unsignedKey:
		if f.kind == schema.Bool {
			return strconv.FormatBool(a.Word != 0)
		}
		return strconv.FormatUint(a.Word, 10)
	case signedKey:
		return strconv.FormatInt(int64(a.Word), 10)
	case floatKey:
		return strconv.FormatFloat(math.Float64frombits(a.Word), 'g', -1, 8*f.width)
	case timeKey:
		return a.Time().Format(time.RFC3339Nano)
	case arrayKey:
		return "0x" + hex.EncodeToString([]byte(a.Text))
	case addrKey, addrPortKey, prefixKey:
		return f.formatAddress(a)
	case bigKey:
		return a.Text
	}
	if f.ip && (len(a.Text) == 4 || len(a.Text) == 16) {
		return addressArg(a.Text).Addr().Unmap().String()
	}
	return strconv.Quote(a.Text)
}

func (f *keyPart) formatAddress(a Arg) string {
	switch {
	case f.isZero(&a):
		return `""`
	case f.class == addrPortKey:
		return a.AddrPort().String()
	case f.class == prefixKey:
		return a.Prefix().String()
	}
	return a.Addr().String()
}
