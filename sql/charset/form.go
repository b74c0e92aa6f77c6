package charset

// form describes the byte structure of an encoding. It looks at the code that starts text, and returns
// the length that the first bytes announce, which may exceed the text's, and whether the code is whole
// and well formed. A well-formed code may still have no character assigned to it.
type form func(text []byte) (length int, wellFormed bool)

// byteInRange reports whether text has a byte at position i, and that byte is in a range.
func byteInRange(text []byte, i int, low, high byte) bool {
	return i < len(text) && low <= text[i] && text[i] <= high
}

func singleByte([]byte) (int, bool) { return 1, true }

func doubleByte(text []byte) (int, bool) {
	if text[0] < 0x80 {
		return 1, true
	}
	// PostgreSQL reserves this pair as one that is invalid in every encoding.
	reserved := text[0] == 0x8D && byteInRange(text, 1, ' ', ' ')
	return 2, byteInRange(text, 1, 0x01, 0xFF) && !reserved
}

func shiftJIS(text []byte) (int, bool) {
	if text[0] < 0x80 || byteInRange(text, 0, 0xA1, 0xDF) {
		return 1, true
	}
	lead := byteInRange(text, 0, 0x81, 0x9F) || byteInRange(text, 0, 0xE0, 0xFC)
	return 2, lead && (byteInRange(text, 1, 0x40, 0x7E) || byteInRange(text, 1, 0x80, 0xFC))
}

// eucKR is also the form of EUC_CN.
func eucKR(text []byte) (int, bool) {
	if text[0] < 0x80 {
		return 1, true
	}
	return 2, byteInRange(text, 0, 0xA1, 0xFE) && byteInRange(text, 1, 0xA1, 0xFE)
}

// The bytes with which EUC_JP selects half-width kana and JIS X 0212.
const (
	singleShift2 = 0x8E
	singleShift3 = 0x8F
)

func eucJP(text []byte) (int, bool) {
	switch text[0] {
	case singleShift2:
		return 2, byteInRange(text, 1, 0xA1, 0xDF)
	case singleShift3:
		return 3, byteInRange(text, 1, 0xA1, 0xFE) && byteInRange(text, 2, 0xA1, 0xFE)
	}
	return eucKR(text)
}

func gb18030(text []byte) (int, bool) {
	if text[0] < 0x80 {
		return 1, true
	}
	lead := byteInRange(text, 0, 0x81, 0xFE)
	if byteInRange(text, 1, '0', '9') {
		return 4, lead && byteInRange(text, 2, 0x81, 0xFE) && byteInRange(text, 3, '0', '9')
	}
	return 2, lead && (byteInRange(text, 1, 0x40, 0x7E) || byteInRange(text, 1, 0x80, 0xFE))
}
