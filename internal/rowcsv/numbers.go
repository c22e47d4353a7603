package rowcsv

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/width"

	"github.com/worktable/worktable/internal/rowjson"
)

// A Decimal is the mark between a number's whole part and its fraction.
type Decimal string

// The marks. The zero one is unknown.
const (
	Point Decimal = "point"
	Comma Decimal = "comma"
)

var (
	plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][+-]?\d+)?$`)
	// Digits are grouped in threes, or as in India. An exponent comes only without groups.
	pointNumber = regexp.MustCompile(`^(?:([1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|[1-9]\d{0,2}(?:[ ']\d{3})+)(\.\d*)?|(\d+(?:\.\d*)?|\.\d+)([eE][+-]?\d+)?)$`)
	// A spreadsheet shows a long whole number so, and saves what it shows.
	roundedNumber = regexp.MustCompile(`^-?\d(\.\d{1,5})?E\+(1[1-9]|[2-9]\d)$`)

	typographic = strings.NewReplacer("\u00A0", " ", "\u202F", " ", "\u2009", " ", "’", "'", "−", "-")
	swapMarks   = strings.NewReplacer(".", ",", ",", ".")
	dropGroups  = strings.NewReplacer(",", "", " ", "", "'", "")
)

// plainly returns a number or a date in ASCII, where it has other forms of the same digits, marks and spaces.
func plainly(text string) string { return typographic.Replace(width.Fold.String(text)) }

// withPoint returns a number as JSON spells it, if its decimal mark is a point. Otherwise it returns "".
func withPoint(text string) string {
	text = plainly(text)
	var sign string
	if inner, ok := strings.CutPrefix(text, "("); ok && strings.HasSuffix(inner, ")") { // as in accounts
		sign, text = "-", inner[:len(inner)-1]
	} else if rest, ok := strings.CutPrefix(text, "-"); ok {
		sign, text = "-", rest
	} else if rest, ok := strings.CutSuffix(text, "-"); ok {
		sign, text = "-", rest
	} else {
		text = strings.TrimPrefix(text, "+")
	}
	m := pointNumber.FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	whole, fraction, _ := strings.Cut(dropGroups.Replace(m[1])+m[2]+m[3], ".")
	if whole = strings.TrimLeft(whole, "0"); whole == "" {
		whole = "0"
	}
	return sign + strings.TrimSuffix(whole+"."+fraction, ".") + m[4]
}

// withComma is withPoint for a decimal comma.
func withComma(text string) string { return withPoint(swapMarks.Replace(plainly(text))) }

// isInteger reports whether a text is a whole number as JSON spells it, as most cells are.
func isInteger(text string) bool {
	digits := strings.TrimPrefix(text, "-")
	return digits == "0" || isDigits(digits) && digits[0] != '0'
}

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// numberReadings returns what a cell is with each decimal mark, or "" for none.
func (c *column) numberReadings(text string, separator rune) (point, comma string) {
	if isInteger(text) {
		return text, text
	}
	if whole, fraction, _ := strings.Cut(text, "."); isInteger(whole) && isDigits(fraction) && len(fraction) != len("000") {
		return text, ""
	}
	point, comma = withPoint(text), withComma(text)
	if c.class != integerClass || point == "" || comma == "" {
		return point, comma
	}
	// No integer has a fraction, but a mark that is the usual decimal one in such a file is more likely a mistake than a group.
	hasFraction := func(number string) bool {
		return strings.Contains(strings.TrimRight(strings.TrimRight(number, "0"), "."), ".")
	}
	switch {
	case separator == ',' && hasFraction(comma):
		return point, ""
	case separator == ';' && hasFraction(point):
		return "", comma
	}
	return point, comma
}

// noteNumber learns from a cell that has only one reading.
func (c *column) noteNumber(text string, separator rune) {
	point, comma := c.numberReadings(text, separator)
	c.notPoint, c.notComma = c.notPoint || point == "" && comma != "", c.notComma || comma == "" && point != ""
}

// number returns a cell as a JSON number, or "" if it is none.
func (s *Sheet) number(c *column, text string) (string, error) {
	number, comma := c.numberReadings(text, s.header.separator)
	if s.Decimal != "" {
		number, comma = withPoint(text), withComma(text)
	}
	switch {
	case number == comma:
	case s.Decimal == Point && number == "" || s.Decimal == Comma && comma == "":
		return "", fmt.Errorf("%.60q does not fit -decimal %s", text, s.Decimal)
	case s.Decimal == Point:
	case s.Decimal == Comma || number == "" || comma != "" && c.notPoint && !c.notComma:
		number = comma
	case comma == "" || c.notComma && !c.notPoint:
	case s.header.separator == ',' && !c.notPoint && c.class != integerClass && !strings.Contains(text, ","):
		// Commas separate cells where the decimal mark is a point.
	default:
		return "", fmt.Errorf("%.60q %w: with -decimal point it is %s, and with -decimal comma it is %s", text, rowjson.ErrTwoReadings, number, comma)
	}
	if c.class == integerClass && len(number) > len("1E+1") && roundedNumber.MatchString(number) {
		return "", fmt.Errorf("%.60q has lost its last digits in a spreadsheet; have that show the whole number, and save it again", text)
	}
	return number, nil
}

// booleans has the words of English, and of the spreadsheets in the most used languages.
var booleans = func() map[string]string {
	words := map[string]string{}
	for word := range strings.FieldsSeq("true t 1 yes y on wahr ja vrai oui verdadero sí verdadeiro sim vero waar") {
		words[word] = "true"
	}
	for word := range strings.FieldsSeq("false f 0 no n off falsch nein faux non falso não onwaar nee") {
		words[word] = "false"
	}
	return words
}()
