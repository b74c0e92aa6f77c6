package builtins

import (
	"math/big"
	"net"
	"net/netip"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func onNetwork[R native](f func(netip.Prefix) R) evalFunc {
	return pure1(func(v value) R { return f(v.Network()) })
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

func addressNumber(v value) *big.Int { return new(big.Int).SetBytes(v.Network().Addr().AsSlice()) }

func addToAddress(v value, n *big.Int) (value, error) {
	p := v.Network()
	n.Add(n, addressNumber(v))
	if n.Sign() < 0 || n.BitLen() > p.Addr().BitLen() {
		return null, pgerr.New(pgerr.NumericValueOutOfRange, "result is out of range")
	}
	addr, _ := netip.AddrFromSlice(n.FillBytes(p.Addr().AsSlice()))
	return types.NewNetwork(netip.PrefixFrom(addr, p.Bits())), nil
}

func registerNetwork(r *function.Registry) {
	masked := onNetwork(func(p netip.Prefix) value { return types.NewNetwork(p.Masked()) })
	withMask := onNetwork(netip.Prefix.String)
	r.Cast("cidr", "inet", function.Implicit, function.Immutable, nil)
	r.Cast("inet", "cidr", function.Assignment, function.Immutable, masked)
	r.Cast("inet cidr", "text varchar bpchar", function.Assignment, function.Immutable, withMask)
	addComparisons(r, compareByType, "inet")
	for operators, least := range map[[2]string]int{{">>", "<<"}: 1, {">>=", "<<="}: 0} {
		contains := pure2(func(a, b value) bool {
			return a.Network().Overlaps(b.Network()) && b.Network().Bits()-a.Network().Bits() >= least
		})
		r.Scalar(operators[0]+"(inet, inet) bool", contains)
		r.Scalar(operators[1]+"(inet, inet) bool", swapped(contains))
	}
	r.Scalar("&&(inet, inet) bool", pure2(func(a, b value) bool { return a.Network().Overlaps(b.Network()) }))
	r.Scalar("+(inet, int8) inet", try2(func(v value, n int64) (value, error) { return addToAddress(v, big.NewInt(n)) }))
	r.Scalar("-(inet, int8) inet", try2(func(v value, n int64) (value, error) { return addToAddress(v, new(big.Int).Neg(big.NewInt(n))) }))
	r.Scalar("host(inet) text", onNetwork(func(p netip.Prefix) string { return p.Addr().String() }))
	r.Scalar("network(inet) cidr", masked)
	r.Scalar("masklen(inet) int4", onNetwork(func(p netip.Prefix) int64 { return int64(p.Bits()) }))
	r.Scalar("family(inet) int4", onNetwork(func(p netip.Prefix) int64 { return map[bool]int64{true: 4, false: 6}[p.Addr().Is4()] }))
	r.Scalar("broadcast(inet) inet", onNetwork(func(p netip.Prefix) value {
		return types.NewNetwork(netip.PrefixFrom(withHostBits(p), p.Bits()))
	}))
	r.Scalar("netmask(inet) inet", onNetwork(func(p netip.Prefix) value {
		mask, _ := netip.AddrFromSlice(net.CIDRMask(p.Bits(), p.Addr().BitLen()))
		return types.NewNetwork(netip.PrefixFrom(mask, mask.BitLen()))
	}))
	r.Scalar(each("set_masklen($, int4) $", "inet", "cidr"), with2(func(c *function.Call, v value, bits int64) (value, error) {
		addr := v.Network().Addr()
		if bits == -1 {
			bits = int64(addr.BitLen())
		}
		p := netip.PrefixFrom(addr, int(bits))
		if !p.IsValid() {
			return null, errParameter("invalid mask length: %d", bits)
		}
		if c.Result == types.CIDR {
			p = p.Masked()
		}
		return types.NewNetwork(p), nil
	}))
}
