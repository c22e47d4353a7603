package rowjson

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// github.com/shopspring/decimal stores a number as a power of ten, in 4 big-endian bytes, and then the
// gob of the big.Int that it multiplies.

// maxExponent is the greatest power of ten that the package reads.
const maxExponent = 10_000

var decimalText = regexp.MustCompile(`^([+-]?[0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]{1,9}))?$`)

// formatDecimal keeps trailing zeros and a positive exponent, which are part of the stored value.
func formatDecimal(content string) (string, bool) {
	if content != "" && decimalText.MatchString(content) {
		return content, true // another package of that name, which stores the text
	}
	var value big.Int
	if len(content) < 4 || value.GobDecode([]byte(content[4:])) != nil {
		return "", false
	}
	exponent := int(int32(binary.BigEndian.Uint32([]byte(content))))
	switch {
	case exponent < -maxExponent || exponent > maxExponent:
		return "", false
	case exponent == 0:
		return value.String(), true
	case exponent > 0:
		return fmt.Sprintf("%ve%d", &value, exponent), true
	}
	digits, negative := strings.CutPrefix(value.String(), "-")
	digits = strings.Repeat("0", max(0, 1-exponent-len(digits))) + digits
	point := len(digits) + exponent
	text := digits[:point] + "." + digits[point:]
	if negative {
		text = "-" + text
	}
	return text, true
}

func parseDecimal(text string) (string, error) {
	errSyntax := errors.New("not a decimal")
	match := decimalText.FindStringSubmatch(text)
	if match == nil {
		return "", errSyntax
	}
	whole, fraction := match[1], match[2]
	exponent, _ := strconv.Atoi(match[3]) // 0 if there is none
	exponent -= len(fraction)
	value, ok := new(big.Int).SetString(whole+fraction, 10)
	if !ok || exponent < -maxExponent || exponent > maxExponent {
		return "", errSyntax
	}
	gob, err := value.GobEncode()
	return string(append(binary.BigEndian.AppendUint32(nil, uint32(exponent)), gob...)), err
}
