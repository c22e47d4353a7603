package trial

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Sizes is a flag that takes positive counts separated by commas, such as "10k,1M".
type Sizes []int

// String implements flag.Value.
func (s *Sizes) String() string {
	texts := make([]string, len(*s))
	for i, size := range *s {
		texts[i] = strconv.Itoa(size)
	}
	return strings.Join(texts, ",")
}

// Set implements flag.Value.
func (s *Sizes) Set(list string) error {
	*s = nil
	for text := range strings.SplitSeq(list, ",") {
		var size Size
		if err := size.Set(text); err != nil {
			return err
		}
		*s = append(*s, int(size))
	}
	return nil
}

// Size is a flag that takes one positive count, such as "500", "10k" or "1M".
type Size int

// String implements flag.Value.
func (s *Size) String() string { return strconv.Itoa(int(*s)) }

// Set implements flag.Value.
func (s *Size) Set(text string) error {
	digits, scale := strings.ToLower(strings.TrimSpace(text)), 1
	if rest, ok := strings.CutSuffix(digits, "k"); ok {
		digits, scale = rest, 1_000
	} else if rest, ok := strings.CutSuffix(digits, "m"); ok {
		digits, scale = rest, 1_000_000
	}
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil || n < 1 {
		return fmt.Errorf("%q is not a positive count such as 500, 10k or 1M", text)
	}
	*s = Size(int(n) * scale)
	return nil
}

// Names is a flag that takes a list separated by commas.
type Names []string

// String implements flag.Value.
func (n *Names) String() string { return strings.Join(*n, ",") }

// Set implements flag.Value.
func (n *Names) Set(list string) error {
	*n = strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " ")))
	return nil
}

// CheckNames refuses a flag's value that is not among the known ones.
func CheckNames(flag string, given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return fmt.Errorf("-%s: %q is not one of %s", flag, name, strings.Join(known, ", "))
		}
	}
	return nil
}
