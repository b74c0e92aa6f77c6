package types

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// NewNetwork returns an inet or cidr. It is held as bytes that sort as
// PostgreSQL does: the family, the network, the length of the mask, the address.
func NewNetwork(p netip.Prefix) Value {
	b := []byte{byte(p.Addr().BitLen())}
	b = append(b, p.Masked().Addr().AsSlice()...)
	b = append(b, byte(p.Bits()))
	b = append(b, p.Addr().AsSlice()...)
	return NewString(unsafeString(b))
}

// Network returns the address and mask that v holds.
func (v Value) Network() netip.Prefix {
	s := v.Str()
	addr, _ := netip.AddrFromSlice([]byte(s[len(s)/2+1:]))
	return netip.PrefixFrom(addr, int(s[len(s)/2]))
}

func (t *Type) isCIDR() bool { return t.Name == "cidr" }

// leadingZeros matches those of an octet, which netip refuses.
var leadingZeros = regexp.MustCompile(`\b0+(\d)`)

func parseNetwork(t *Type, _ *Style, text string) (Value, error) {
	host, mask, masked := strings.Cut(text, "/")
	written := 128 // the bits of the address that the text gives
	if !strings.Contains(host, ":") {
		// An IPv4 network may leave out its last bytes.
		written = 8 * (strings.Count(host, ".") + 1)
		if strings.HasPrefix(host, "0") || strings.Contains(host, ".0") {
			host = leadingZeros.ReplaceAllString(host, "$1")
		}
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
	// An inet may leave out only bytes that lie beyond a written mask.
	tooShort := !t.isCIDR() && written < addr.BitLen() && (!masked || p.Bits() > written)
	if err != nil || !p.IsValid() || addr.Zone() != "" || tooShort {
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

var networkCodec = codec{parse: parseNetwork, print: printNetwork, receive: receiveNetwork, send: sendNetwork}

func printNetwork(t *Type, _ *Style, buf []byte, v Value) []byte {
	p := v.Network()
	buf = AppendAddress(buf, p.Addr())
	if t.isCIDR() || !p.IsSingleIP() {
		buf = strconv.AppendInt(append(buf, '/'), int64(p.Bits()), 10)
	}
	return buf
}

// AppendAddress appends an address as PostgreSQL prints it. Unlike netip, that writes ::1.2.3.4 for an IPv4-compatible one.
func AppendAddress(buf []byte, addr netip.Addr) []byte {
	if b := addr.As16(); [12]byte(b[:12]) == [12]byte{} && b[12]|b[13] != 0 {
		return netip.AddrFrom4([4]byte(b[12:])).AppendTo(append(buf, "::"...))
	}
	return addr.AppendTo(buf)
}

// receiveNetwork reads the binary form: the family, the length of the mask, a cidr flag, the size of the address, the address.
func receiveNetwork(t *Type, _ *Style, data []byte) (Value, error) {
	if len(data) < 4 {
		return Null, errShortBinary()
	}
	family := data[0]
	bits := data[1]
	size := data[3]
	addr, _ := netip.AddrFromSlice(data[4:])
	p := netip.PrefixFrom(addr, int(bits))
	if !p.IsValid() || int(size) != len(data)-4 || family != familyOf(addr) || t.isCIDR() && p != p.Masked() {
		return Null, errBinary()
	}
	return NewNetwork(p), nil
}

func sendNetwork(t *Type, _ *Style, buf []byte, v Value) []byte {
	p := v.Network()
	isCIDR := byte(NewBool(t.isCIDR()).n)
	buf = append(buf, familyOf(p.Addr()), byte(p.Bits()), isCIDR, byte(p.Addr().BitLen()/8))
	return append(buf, p.Addr().AsSlice()...)
}

func familyOf(addr netip.Addr) byte {
	if addr.Is4() {
		return familyIPv4
	}
	return familyIPv6
}
