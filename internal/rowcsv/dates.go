package rowcsv

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/worktable/worktable/internal/rowjson"
)

// A DateOrder is the order of day, month and year in dates that have only numbers.
type DateOrder string

// The orders. The zero one is unknown.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
	YearFirst  DateOrder = "ymd"
)

var (
	// spelledTime matches, in lower case: a weekday, three parts of a date, a time of day, a half of the day, and a zone.
	spelledTime = regexp.MustCompile(`^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?` +
		`(\d{1,4}|[a-z]+)(?:st|nd|rd|th)?([-/., ]+)(\d{1,2}|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d{1,4})\.?` +
		`(?:(?:t|,? +(?:at )?)(\d{1,2}):(\d\d)(:\d\d(?:[.,]\d+)?)? *(?:([ap])\.?m\.?)? *(.*))?$`)
	compactDate = regexp.MustCompile(`^((?:19|20)\d\d)(\d\d)(\d\d)$`)
)

// A spelledDate is a date as a cell has it, before the order of its parts is known.
type spelledDate struct {
	parts  [3]string
	dotted bool
	clock  string // the rest, as in RFC 3339
}

// cutDate reports false for what is no date, and for the forms of RFC 3339 and SQL, which package rowjson reads as it is.
func cutDate(text string) (d spelledDate, ok bool) {
	if n := len(text); n >= len(time.DateTime) && text[4] == '-' && (text[10] == 'T' || text[10] == ' ' && text[16] == ':' && n == len(time.DateTime)) {
		return d, false
	}
	text = compactDate.ReplaceAllString(strings.ToLower(plainly(text)), "$1-$2-$3")
	m := spelledTime.FindStringSubmatch(text)
	if m == nil {
		return d, false
	}
	d.parts, d.dotted = [3]string{m[1], m[3], m[4]}, m[2][0] == '.'
	if m[5] != "" {
		hour, _ := strconv.Atoi(m[5])
		if half := m[8]; half != "" && (hour < 1 || hour > 12) {
			return d, false
		} else if half != "" {
			hour = hour%12 + 12*strings.Index("ap", half)
		}
		d.clock = fmt.Sprintf("T%02d:%s%s%s", hour, m[6], m[7], m[9])
	}
	return d, !strings.Contains(d.clock, "[") // the name of a zone has lost its letter case
}

// in returns the date as in RFC 3339, or "" if its parts are not in that order. A year of two digits is
// from 1969 to 2068.
func (d spelledDate) in(order DateOrder) string {
	part := func(letter string) string { return d.parts[strings.Index(string(order), letter)] }
	year := map[int]string{2: "06", 4: "2006"}[len(part("y"))]
	if year == "" {
		return ""
	}
	month := strings.Replace(part("m")+".", "sept.", "sep.", 1)
	for _, layout := range []string{"1", "Jan", "January"} {
		if t, err := time.Parse(year+" "+layout+". 2", part("y")+" "+month+" "+part("d")); err == nil {
			return t.Format(time.DateOnly) + d.clock
		}
	}
	return ""
}

func (d spelledDate) hasNumbersOnly() bool {
	return !slices.ContainsFunc(d.parts[:], func(part string) bool { return part[0] >= 'a' })
}

// noteDate learns from a cell that has only one reading.
func (c *column) noteDate(text string) {
	if d, ok := cutDate(text); ok && len(d.parts[2]) == 4 && d.hasNumbersOnly() {
		day, month := d.in(DayFirst), d.in(MonthFirst)
		c.notDayFirst, c.notMonthFirst = c.notDayFirst || day == "" && month != "", c.notMonthFirst || month == "" && day != ""
	}
}

// date returns a cell as a text for package rowjson, which refuses one that is no time.
func (s *Sheet) date(c *column, text string) (string, error) {
	d, ok := cutDate(text)
	switch {
	case !ok:
		return text, nil
	case len(d.parts[0]) == 4 && d.parts[0][0] < 'a':
		return cmp.Or(d.in(YearFirst), text), nil
	case s.Dates != "" && (d.hasNumbersOnly() || len(d.parts[2]) != 4):
		if d.in(s.Dates) == "" {
			return "", fmt.Errorf("%.60q is no date in the order of -dates %s", text, s.Dates)
		}
		return d.in(s.Dates), nil
	case len(d.parts[2]) != 4:
		return "", fmt.Errorf("%.60q %w or more, since its year is short: pass -dates dmy, mdy or ymd, and it is from 1969 to 2068", text, rowjson.ErrTwoReadings)
	}
	switch day, month := d.in(DayFirst), d.in(MonthFirst); {
	case day == month || day == "" || month == "":
		return cmp.Or(day, month, text), nil
	case !c.notDayFirst && (c.notMonthFirst || d.dotted): // no country writes the month first with dots
		return day, nil
	case c.notDayFirst && !c.notMonthFirst:
		return month, nil
	default:
		return "", fmt.Errorf("%.60q %w: with -dates dmy it is %.10s, and with -dates mdy it is %.10s", text, rowjson.ErrTwoReadings, day, month)
	}
}
