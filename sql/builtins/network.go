package builtins

import (
	"math/big"
	"net"
	"net/netip"
	"strconv"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerNetwork(r *function.Registry) {
	masked := onNetwork(networkPart)
	withMask := onNetwork(func(p netip.Prefix) string { return hostAddress(p) + "/" + strconv.Itoa(p.Bits()) })
	r.Cast("cidr", "inet", function.Implicit, function.Immutable, nil)
	r.Cast("inet", "cidr", function.Assignment, function.Immutable, masked)
	r.Cast("inet cidr", "text varchar bpchar", function.Assignment, function.Immutable, withMask)
	declareComparisons(r, compareByType, "inet")
	r.Scalar(">>(inet, inet) bool", pure2(strictlyContainsNetwork))
	r.Scalar("<<(inet, inet) bool", commuted(pure2(strictlyContainsNetwork)))
	r.Scalar(">>=(inet, inet) bool", pure2(containsNetwork))
	r.Scalar("<<=(inet, inet) bool", commuted(pure2(containsNetwork)))
	r.Scalar("&&(inet, inet) bool", pure2(func(a, b value) bool { return a.Network().Overlaps(b.Network()) }))
	r.Scalar("+(inet, int8) inet", try2(addressPlus))
	r.Scalar("-(inet, int8) inet", try2(addressMinus))
	r.Scalar("host(inet) text", onNetwork(hostAddress))
	r.Scalar("abbrev(inet) text", function.CastThroughText)
	r.Scalar("abbrev(cidr) text", onNetwork(abbreviatedNetwork))
	r.Scalar("+(int8, inet) inet", commuted(try2(addressPlus)))
	r.Scalar("-(inet, inet) int8", try2(addressDistance))
	r.Scalar("~(inet) inet", try1(func(v value) (value, error) { return combineAddresses(v, v, "NOT", notByte) }))
	r.Scalar("&(inet, inet) inet", try2(func(a, b value) (value, error) { return combineAddresses(a, b, "AND", andBytes) }))
	r.Scalar("|(inet, inet) inet", try2(func(a, b value) (value, error) { return combineAddresses(a, b, "OR", orBytes) }))
	r.Scalar("hostmask(inet) inet", try1(hostmask))
	r.Scalar("inet_same_family(inet, inet) bool", pure2(sameFamily))
	r.Scalar("inet_merge(inet, inet) cidr", try2(mergeNetworks))
	r.Scalar("network_cmp(inet, inet) int4", threeWayCompare)
	r.Scalar("network(inet) cidr", masked)
	r.Scalar("masklen(inet) int4", onNetwork(func(p netip.Prefix) int64 { return int64(p.Bits()) }))
	r.Scalar("family(inet) int4", onNetwork(addressFamily))
	r.Scalar("broadcast(inet) inet", onNetwork(broadcastAddress))
	r.Scalar("netmask(inet) inet", onNetwork(netmask))
	r.Scalar(each("set_masklen($, int4) $", "inet", "cidr"), with2(setMaskLength))
}

// onNetwork adapts a function of an inet or cidr.
func onNetwork[R native](f func(netip.Prefix) R) evalFunc {
	return pure1(func(v value) R { return f(v.Network()) })
}

func networkPart(p netip.Prefix) value {
	return types.NewNetwork(p.Masked())
}

func strictlyContainsNetwork(a, b value) bool {
	return a.Network().Overlaps(b.Network()) && a.Network().Bits() < b.Network().Bits()
}

func containsNetwork(a, b value) bool {
	return a.Network().Overlaps(b.Network()) && a.Network().Bits() <= b.Network().Bits()
}

func addressPlus(v value, n int64) (value, error) {
	return addToAddress(v, big.NewInt(n))
}

// addToAddress returns the address n places after v, with the same mask. It overwrites n.
func addToAddress(v value, n *big.Int) (value, error) {
	p := v.Network()
	n.Add(n, addressNumber(v))
	if n.Sign() < 0 || n.BitLen() > p.Addr().BitLen() {
		return null, pgerr.New(pgerr.NumericValueOutOfRange, "result is out of range")
	}
	addr, _ := netip.AddrFromSlice(n.FillBytes(p.Addr().AsSlice()))
	return types.NewNetwork(netip.PrefixFrom(addr, p.Bits())), nil
}

func addressNumber(v value) *big.Int { return new(big.Int).SetBytes(v.Network().Addr().AsSlice()) }

func addressMinus(v value, n int64) (value, error) {
	return addToAddress(v, new(big.Int).Neg(big.NewInt(n)))
}

func addressFamily(p netip.Prefix) int64 {
	if p.Addr().Is4() {
		return 4
	}
	return 6
}

func broadcastAddress(p netip.Prefix) value {
	return types.NewNetwork(netip.PrefixFrom(withHostBits(p), p.Bits()))
}

// withHostBits sets the bits of p's address that are outside its mask.
func withHostBits(p netip.Prefix) netip.Addr {
	b := p.Addr().AsSlice()
	for i, mask := range net.CIDRMask(p.Bits(), p.Addr().BitLen()) {
		b[i] |= ^mask
	}
	addr, _ := netip.AddrFromSlice(b)
	return addr
}

func netmask(p netip.Prefix) value {
	mask, _ := netip.AddrFromSlice(net.CIDRMask(p.Bits(), p.Addr().BitLen()))
	return types.NewNetwork(netip.PrefixFrom(mask, mask.BitLen()))
}

func setMaskLength(c *function.Call, v value, bits int64) (value, error) {
	addr := v.Network().Addr()
	if bits == -1 {
		bits = int64(addr.BitLen())
	}
	p := netip.PrefixFrom(addr, int(bits))
	if !p.IsValid() {
		return null, errInvalidParameter("invalid mask length: %d", bits)
	}
	if c.Result == types.CIDR {
		p = p.Masked()
	}
	return types.NewNetwork(p), nil
}

func hostAddress(p netip.Prefix) string { return string(types.AppendAddress(nil, p.Addr())) }

func hostmask(v value) (value, error) {
	mask := netmask(v.Network())
	return combineAddresses(mask, mask, "NOT", notByte)
}

func sameFamily(a, b value) bool { return a.Network().Addr().Is4() == b.Network().Addr().Is4() }

// combineAddresses applies a bitwise operation, and keeps the longer mask.
func combineAddresses(a, b value, verb string, operation func(x, y byte) byte) (value, error) {
	if !sameFamily(a, b) {
		return null, errInvalidParameter("cannot %s inet values of different sizes", verb)
	}
	p, q := a.Network(), b.Network()
	addr, _ := netip.AddrFromSlice([]byte(combineBytes(string(p.Addr().AsSlice()), string(q.Addr().AsSlice()), operation)))
	return types.NewNetwork(netip.PrefixFrom(addr, max(p.Bits(), q.Bits()))), nil
}

func addressDistance(a, b value) (int64, error) {
	if !sameFamily(a, b) {
		return 0, errInvalidParameter("cannot subtract inet values of different sizes")
	}
	distance := new(big.Int).Sub(addressNumber(a), addressNumber(b))
	if !distance.IsInt64() {
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, "result is out of range")
	}
	return distance.Int64(), nil
}

// mergeNetworks returns the smallest network that has both.
func mergeNetworks(a, b value) (value, error) {
	if !sameFamily(a, b) {
		return null, errInvalidParameter("cannot merge addresses from different families")
	}
	p, q := a.Network(), b.Network()
	common := p.Addr().BitLen() - new(big.Int).Xor(addressNumber(a), addressNumber(b)).BitLen()
	return networkPart(netip.PrefixFrom(p.Addr(), min(common, p.Bits(), q.Bits()))), nil
}
