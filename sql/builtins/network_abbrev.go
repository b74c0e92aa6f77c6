package builtins

import (
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"
)

// abbreviatedNetwork prints a cidr without the parts of its address that lie beyond the mask.
func abbreviatedNetwork(p netip.Prefix) string {
	address := p.Addr().AsSlice()
	mask := "/" + strconv.Itoa(p.Bits())
	switch {
	case p.Addr().Is4():
		return dotted(address[:max((p.Bits()+7)/8, 1)]) + mask
	case p.Bits() == 0:
		return "::" + mask
	}
	groups := make([]string, max((p.Bits()+15)/16, 2))
	for i := range groups {
		groups[i] = strconv.FormatUint(uint64(binary.BigEndian.Uint16(address[2*i:])), 16)
	}
	start, end := longestZeros(groups)
	const beforeIPv4 = 6
	if embedsIPv4 := start == 0 && (end == beforeIPv4 || p.Addr().Is4In6()); embedsIPv4 && len(groups) > beforeIPv4 {
		groups = append(groups[:beforeIPv4], dotted(address[2*beforeIPv4:max((p.Bits()+7)/8, 2*beforeIPv4+2)]))
	}
	if start == end {
		return strings.Join(groups, ":") + mask
	}
	return strings.Join(groups[:start], ":") + "::" + strings.Join(groups[end:], ":") + mask
}

func dotted(octets []byte) string {
	parts := make([]string, len(octets))
	for i, octet := range octets {
		parts[i] = strconv.Itoa(int(octet))
	}
	return strings.Join(parts, ".")
}

// longestZeros returns the bounds of the first longest run of zero groups.
func longestZeros(groups []string) (start, end int) {
	from := 0
	for i, group := range groups {
		if group != "0" {
			from = i + 1
		} else if i+1-from > end-start {
			start, end = from, i+1
		}
	}
	return start, end
}
