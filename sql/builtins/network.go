package builtins

import (
	"math/big"
	"net"
	"net/netip"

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

func init() {
	masked := onNetwork(func(p netip.Prefix) value { return types.NewNetwork(p.Masked()) })
	withMask := onNetwork(netip.Prefix.String)
	defCast("cidr", "inet", Implicit, Immutable, nil)
	defCast("inet", "cidr", Assignment, Immutable, masked)
	defCast("inet cidr", "text varchar bpchar", Assignment, Immutable, withMask)
	defComparisons(compareByType, "inet")
	for operators, least := range map[[2]string]int{{">>", "<<"}: 1, {">>=", "<<="}: 0} {
		contains := pure2(func(a, b value) bool {
			return a.Network().Overlaps(b.Network()) && b.Network().Bits()-a.Network().Bits() >= least
		})
		def(operators[0]+"(inet, inet) bool", contains)
		def(operators[1]+"(inet, inet) bool", swapped(contains))
	}
	def("&&(inet, inet) bool", pure2(func(a, b value) bool { return a.Network().Overlaps(b.Network()) }))
	def("+(inet, int8) inet", try2(func(v value, n int64) (value, error) { return addToAddress(v, big.NewInt(n)) }))
	def("-(inet, int8) inet", try2(func(v value, n int64) (value, error) { return addToAddress(v, new(big.Int).Neg(big.NewInt(n))) }))
	def("host(inet) text", onNetwork(func(p netip.Prefix) string { return p.Addr().String() }))
	def("network(inet) cidr", masked)
	def("masklen(inet) int4", onNetwork(func(p netip.Prefix) int64 { return int64(p.Bits()) }))
	def("family(inet) int4", onNetwork(func(p netip.Prefix) int64 { return map[bool]int64{true: 4, false: 6}[p.Addr().Is4()] }))
	def("broadcast(inet) inet", onNetwork(func(p netip.Prefix) value { return types.NewNetwork(netip.PrefixFrom(withHostBits(p), p.Bits())) }))
	def("netmask(inet) inet", onNetwork(func(p netip.Prefix) value {
		mask, _ := netip.AddrFromSlice(net.CIDRMask(p.Bits(), p.Addr().BitLen()))
		return types.NewNetwork(netip.PrefixFrom(mask, mask.BitLen()))
	}))
	def(each("set_masklen($, int4) $", "inet", "cidr"), with2(func(c *Call, v value, bits int64) (value, error) {
		addr := v.Network().Addr()
		if bits == -1 {
			bits = int64(addr.BitLen())
		}
		p := netip.PrefixFrom(addr, int(bits))
		if !p.IsValid() {
			return null, errParameter("invalid mask length: %d", bits)
		} else if c.Result == types.CIDR {
			p = p.Masked()
		}
		return types.NewNetwork(p), nil
	}))
}
