package entry

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/worktable/worktable/runtime/internal/alike"
)

// encodeJSON goes through a pointer, so that marshalers with pointer receivers are used.
func encodeJSON[C any](command C) ([]byte, error) { return json.Marshal(&command) }

// decodeJSON refuses unknown fields: a node that passed over one would apply another command than
// its peers do.
func decodeJSON[C any](body []byte) (command C, err error) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&command)
	return command, err
}

// checkSurvived fails if a round trip through JSON has changed a command.
func checkSurvived[C any](sent, decoded C) error {
	if err := alike.CheckCommand(&sent, &decoded); err != nil {
		where := strings.TrimSuffix(strings.TrimPrefix(err.Error(), "the value"), " would read back changed")
		return fmt.Errorf("JSON would lose or change command%s: it cannot carry unexported or omitted fields, what a marshaler leaves out, "+
			"the type in an interface, or text that is not UTF-8; change the field or use OpenWithCodec", where)
	}
	return nil
}
