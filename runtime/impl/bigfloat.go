package impl

import (
	"fmt"
	"math/big"
)

// formatBigFloat writes the exact value, the precision and the rounding mode. The type's own
// marshalers leave out the precision, and so round every value to 64 bits.
func formatBigFloat(f *big.Float) string {
	return fmt.Sprintf("%s %d %d", f.Text('x', -1), f.Prec(), f.Mode())
}

func parseBigFloat(f *big.Float, text string) error {
	if text == "0" { // a field added by a schema change has the marshaler's text for the zero value
		return nil
	}
	var (
		value     string
		precision uint
		mode      big.RoundingMode
	)
	if _, err := fmt.Sscanf(text, "%s %d %d", &value, &precision, &mode); err != nil {
		return err
	}
	if _, _, err := f.SetPrec(precision).Parse(value, 0); err != nil {
		return err
	}
	f.SetPrec(precision).SetMode(mode) // Parse raises a precision of 0
	return nil
}
