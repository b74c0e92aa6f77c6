package types

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// NewNetwork returns an inet or cidr. It is held as bytes that sort as
// PostgreSQL does: the family, the network, the length of the mask, the address.
func NewNetwork(p netip.Prefix) Value {
	b := append([]byte{byte(p.Addr().BitLen())}, p.Masked().Addr().AsSlice()...)
	return NewString(alias(append(append(b, byte(p.Bits())), p.Addr().AsSlice()...)))
}

// Network returns the address and mask that v holds.
func (v Value) Network() netip.Prefix {
	s := v.Str()
	addr, _ := netip.AddrFromSlice([]byte(s[len(s)/2+1:]))
	return netip.PrefixFrom(addr, int(s[len(s)/2]))
}

func (t *Type) isCIDR() bool { return t.Name == "cidr" }

func parseNetwork(t *Type, _ *Style, text string) (Value, error) {
	host, mask, masked := strings.Cut(text, "/")
	written := 128
	if !strings.Contains(host, ":") {
		// An IPv4 network may leave out its last bytes.
		written = 8 * (strings.Count(host, ".") + 1)
		host += strings.Repeat(".0", max(4-written/8, 0))
	}
	addr, err := netip.ParseAddr(host)
	bits := uint64(written)
	if err == nil && masked {
		bits, err = strconv.ParseUint(mask, 10, 8)
	} else if err == nil && addr.Is4() && addr.As4()[0] >= 128 && addr.As4()[0] < 224 {
		bits = max(bits, 8*uint64(addr.As4()[0]/64)) // its class implies a mask
	}
	p := netip.PrefixFrom(addr, int(bits))
	if err != nil || !p.IsValid() || addr.Zone() != "" || !t.isCIDR() && written < addr.BitLen() && (!masked || p.Bits() > written) {
		return Null, t.errSyntax(text)
	}
	if t.isCIDR() && p != p.Masked() {
		return Null, pgerr.New(pgerr.InvalidTextRepresentation, `invalid cidr value: "%s"`, text).
			WithDetail("Value has bits set to right of mask.")
	}
	return NewNetwork(p), nil
}

// The families of the binary form.
const familyIPv4, familyIPv6 = 2, 3

var networkCodec = codec{
	parse: parseNetwork,
	print: func(t *Type, _ *Style, buf []byte, v Value) []byte {
		if p := v.Network(); t.isCIDR() || !p.IsSingleIP() {
			return p.AppendTo(buf)
		}
		return v.Network().Addr().AppendTo(buf)
	},
	receive: func(t *Type, _ *Style, data []byte) (Value, error) {
		if len(data) < 4 {
			return Null, errShortBinary()
		}
		addr, _ := netip.AddrFromSlice(data[4:])
		p := netip.PrefixFrom(addr, int(data[1]))
		if !p.IsValid() || int(data[3]) != len(data)-4 || (data[0] != familyIPv4 || !addr.Is4()) && (data[0] != familyIPv6 || !addr.Is6()) || t.isCIDR() && p != p.Masked() {
			return Null, errBinary()
		}
		return NewNetwork(p), nil
	},
	send: func(t *Type, _ *Style, buf []byte, v Value) []byte {
		p, family := v.Network(), byte(familyIPv6)
		if p.Addr().Is4() {
			family = familyIPv4
		}
		return append(append(buf, family, byte(p.Bits()), byte(NewBool(t.isCIDR()).n), byte(p.Addr().BitLen()/8)), p.Addr().AsSlice()...)
	},
}
