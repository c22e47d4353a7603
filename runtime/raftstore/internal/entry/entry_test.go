package entry

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"math"
	"math/big"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worktable/worktable/wal/errs"
)

func seal[C any](command C) error {
	_, err := Codec[C]{}.Seal(command)
	return err
}

type line struct {
	Item   string
	secret int
}

// stamped is marshaled as its time alone.
type stamped struct {
	time.Time
	Note string
}

// redacted keeps itself out of logs.
type redacted string

func (redacted) MarshalText() ([]byte, error) { return []byte("****"), nil }

func TestJSONRefusesWhatItWouldLose(t *testing.T) {
	type hidden struct {
		Password string `json:"-"`
	}
	type left struct{ ID int }
	type right struct{ ID int }
	type ambiguous struct {
		left
		right
	}
	var absent *int
	for text, err := range map[string]error{
		"command[1].secret":   seal([]line{{}, {secret: 1}}),
		`command["k"].Item`:   seal(map[string]*line{"k": {Item: "\xff"}}),
		`command["\xff"]`:     seal(map[string]int{"\xff": 1}),
		"command.Password":    seal(hidden{"p"}),
		"command.Note":        seal(stamped{time.Unix(1, 0), "n"}),
		"command.left.ID":     seal(ambiguous{left: left{1}}),
		"command.Value":       seal(struct{ Value any }{1}),
		"command.Twice":       seal(struct{ Twice **int }{&absent}),
		"command.When":        seal(struct{ When time.Time }{time.Unix(0, 0).In(time.FixedZone("", 3601))}),
		"command.run":         seal(struct{ run func() }{func() {}}),
		"command.PIN":         seal(struct{ PIN redacted }{"1234"}),
		"NaN":                 seal(math.NaN()),
		"cannot be read back": seal(struct{ Cause error }{errors.New("e")}),
	} {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want an error with %s", err, text)
		}
	}
}

func TestJSONCarriesOrdinaryCommands(t *testing.T) {
	type command struct {
		Now      time.Time
		Zoned    *time.Time
		Zero     big.Int
		Huge     *big.Int
		Addr     netip.Addr
		Key      uint64
		Blob     []byte
		ID       [4]byte
		Lines    []line
		Empty    []int `json:",omitempty"`
		ByNumber map[int][]string
		Absent   *line
		Text     any
		Raw      json.RawMessage
	}
	zoned := time.Date(2020, 1, 2, 3, 4, 5, 6, time.FixedZone("east", 7200))
	sent := command{
		Now: time.Now(), Zoned: &zoned, Huge: new(big.Int).Lsh(big.NewInt(1), 200), Addr: netip.MustParseAddr("fe80::1%eth0"),
		Key: math.MaxUint64, Blob: []byte{0xff}, ID: [4]byte{1}, Lines: []line{{Item: "<é>"}}, Empty: []int{},
		ByNumber: map[int][]string{-1: {}}, Text: "t", Raw: json.RawMessage(`{ "a": "<b>" }`),
	}
	data, err := Codec[command]{}.Seal(sent)
	if err != nil {
		t.Fatal(err)
	}
	got, err := Codec[command]{}.Open(data)
	if err != nil || got.Key != sent.Key || got.Huge.Cmp(sent.Huge) != 0 || !got.Now.Equal(sent.Now) || got.ByNumber[-1] == nil {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestOpenRefusesDamageAndLaterFormats(t *testing.T) {
	var codec Codec[string]
	data, err := codec.Seal("text")
	if err != nil {
		t.Fatal(err)
	}
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, data[:i]} {
			if _, err := codec.Open(damaged); !errors.Is(err, errs.ErrCorrupt) {
				t.Errorf("%q gave %v", damaged, err)
			}
		}
	}
	for offset, text := range map[int]string{4: "format version 9", 5: "encoding 9"} {
		later := slices.Clone(data)
		later[offset] = 9
		binary.LittleEndian.PutUint32(later, crc32.Checksum(later[4:], castagnoli))
		if _, err := codec.Open(later); !errors.Is(err, errs.ErrSchema) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %s", err, text)
		}
	}
}

func TestOwnCodecCannotPoisonTheLog(t *testing.T) {
	codec := Codec[[]byte]{
		Encode: func(command []byte) ([]byte, error) { return command, nil },
		Decode: func(data []byte) ([]byte, error) { return data[:len(data):len(data)][1:], nil },
	}
	if _, err := codec.Seal(nil); err == nil || !strings.Contains(err.Error(), "decoding panicked") {
		t.Fatalf("got %v", err)
	}
	data, err := codec.Seal([]byte("ab"))
	for range 2 {
		command, openErr := codec.Open(data)
		if err := errors.Join(err, openErr); err != nil || string(command) != "b" {
			t.Fatalf("got %q, %v", command, err)
		}
		command[0] = 'x'
	}
}
