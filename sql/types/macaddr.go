package types

import (
	"encoding/hex"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// A macaddr or a macaddr8 is held as its six or eight bytes.

var (
	macaddrCodec  = codec{parse: parseMacaddr, print: printMacaddr, receive: receiveMacaddr, send: printString}
	macaddr8Codec = codec{parse: parseMacaddr8, print: printMacaddr, receive: receiveMacaddr, send: printString}
)

const shortMacaddrSize = 6

// WidenMacaddr returns the macaddr8 for a macaddr.
func WidenMacaddr(address string) string { return address[:3] + "\xFF\xFE" + address[3:] }

// macaddrForms match the ways to write a macaddr. In their templates, x is an octet of any length and o one of up to two digits.
var macaddrForms = func() (forms []*regexp.Regexp) {
	expand := strings.NewReplacer("x", "([[:xdigit:]]+)", "o", "([[:xdigit:]]{2}|[[:xdigit:]]\\b)", ".", `\.`)
	for form := range strings.FieldsSeq("x:x:x:x:x:x x-x-x-x-x-x ooo:ooo ooo-ooo oo.oo.oo oo-oo-oo oooooo") {
		forms = append(forms, regexp.MustCompile(`^\s*`+expand.Replace(form)+`\s*$`))
	}
	return forms
}()

func parseMacaddr(t *Type, _ *Style, text string) (Value, error) {
	for _, form := range macaddrForms {
		octets := form.FindStringSubmatch(text)
		if octets == nil {
			continue
		}
		var address []byte
		for _, digits := range octets[1:] {
			octet, err := strconv.ParseUint(digits, 16, 8)
			if err != nil {
				return Null, pgerr.New(pgerr.NumericValueOutOfRange, `invalid octet value in "macaddr" value: "%s"`, text)
			}
			address = append(address, byte(octet))
		}
		return NewString(string(address)), nil
	}
	return Null, t.errSyntax(text)
}

var macaddr8Text = regexp.MustCompile(`^(?:(?:[[:xdigit:]]{2}:?){6,8}|(?:[[:xdigit:]]{2}-?){6,8}|(?:[[:xdigit:]]{2}\.?){6,8})$`)

// parseMacaddr8 reads six or eight pairs of digits, with one kind of separator after any of them.
func parseMacaddr8(t *Type, s *Style, text string) (Value, error) {
	trimmed := strings.Trim(text, spaces)
	if !macaddr8Text.MatchString(trimmed) {
		return Null, t.errSyntax(text)
	}
	address, err := hex.DecodeString(strings.NewReplacer(":", "", "-", "", ".", "").Replace(trimmed))
	if err != nil || len(address)%2 != 0 {
		return Null, t.errSyntax(text)
	}
	return receiveMacaddr(t, s, address)
}

func printMacaddr(_ *Type, _ *Style, buf []byte, v Value) []byte {
	return append(buf, net.HardwareAddr(v.Str()).String()...)
}

func receiveMacaddr(t *Type, _ *Style, data []byte) (Value, error) {
	if len(data) == shortMacaddrSize && t.Len > shortMacaddrSize {
		return NewString(WidenMacaddr(string(data))), nil
	}
	return NewString(string(data)), checkBinarySize(t, data)
}
