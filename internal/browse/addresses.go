package browse

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/worktable/worktable/wal/errs"
)

// addressRange returns the first and last address that start with some whole groups, such as 10.1 or 2001:db8, or
// lie in a network such as 10.1.0.0/20.
func addressRange(start string) (first, last string, err error) {
	start = strings.TrimSpace(start)
	network, err := netip.ParsePrefix(start)
	if address, addressErr := netip.ParseAddr(start); addressErr == nil && !strings.HasSuffix(start, "::") {
		return address.String(), address.String(), nil
	}
	if err != nil {
		network, err = networkOfGroups(start)
	}
	if err != nil {
		return "", "", fmt.Errorf("%w: %.100q is not the start of an address, such as 10.1, 2001:db8 or 10.1.0.0/20", errs.ErrInvalidKey, start)
	}
	network = network.Masked()
	highest := network.Addr().AsSlice()
	for bit := network.Bits(); bit < 8*len(highest); bit++ {
		highest[bit/8] |= 0x80 >> (bit % 8)
	}
	end, _ := netip.AddrFromSlice(highest) // it has the length of an address
	return network.Addr().String(), end.String(), nil
}

func networkOfGroups(start string) (netip.Prefix, error) {
	mapped, groups := "", strings.TrimRight(start, ".:")
	if rest, ok := strings.CutPrefix(groups, "::ffff:"); ok {
		mapped, groups = "::ffff:", rest
	}
	if n := strings.Count(groups, ".") + 1; n <= 4 && !strings.Contains(start[len(mapped):], ":") {
		bits := 8 * n
		if mapped != "" {
			bits += 96
		}
		if network, err := netip.ParsePrefix(fmt.Sprintf("%s%s%s/%d", mapped, groups, strings.Repeat(".0", 4-n), bits)); err == nil {
			return network, nil
		}
	}
	return netip.ParsePrefix(fmt.Sprintf("%s%s::/%d", mapped, groups, 16*(strings.Count(groups, ":")+1)))
}
