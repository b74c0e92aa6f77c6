// Package charset converts between UTF-8 and other encodings. It is internal to txdb.
//
// Find an encoding with [Named], and convert with [Encoding.Encode] or [Encoding.Decoder].
// Names and tables are PostgreSQL's. Go's libraries have the tables of the web's encoding
// standard, which differ from those in thousands of places.
//
// In this package, a code is the sequence of bytes for one character in such an encoding.
package charset

import (
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"github.com/txdb/txdb/sql/pgerr"
)

// Encoding is a superset of ASCII other than UTF-8.
type Encoding struct {
	Name    string
	aliases []string
	form    form // splits text into codes

	// These load a table on first use: from code numbers to code points, and the reverse.
	decoding, encoding func() table
}

func newEncoding(name string, f form, aliases ...string) *Encoding {
	return &Encoding{
		Name: name, aliases: aliases, form: f,
		decoding: sync.OnceValue(func() table { return loadTable(name + ".decode") }),
		encoding: sync.OnceValue(func() table { return loadTable(name + ".encode") }),
	}
}

var encodings = []*Encoding{
	newEncoding("LATIN1", singleByte, "iso88591"),
	newEncoding("LATIN2", singleByte, "iso88592"),
	newEncoding("LATIN3", singleByte, "iso88593"),
	newEncoding("LATIN4", singleByte, "iso88594"),
	newEncoding("LATIN5", singleByte, "iso88599"),
	newEncoding("LATIN6", singleByte, "iso885910"),
	newEncoding("LATIN7", singleByte, "iso885913"),
	newEncoding("LATIN8", singleByte, "iso885914"),
	newEncoding("LATIN9", singleByte, "iso885915"),
	newEncoding("LATIN10", singleByte, "iso885916"),
	newEncoding("ISO_8859_5", singleByte),
	newEncoding("ISO_8859_6", singleByte),
	newEncoding("ISO_8859_7", singleByte),
	newEncoding("ISO_8859_8", singleByte),
	newEncoding("WIN866", singleByte, "alt"),
	newEncoding("WIN874", singleByte),
	newEncoding("WIN1250", singleByte),
	newEncoding("WIN1251", singleByte, "win"),
	newEncoding("WIN1252", singleByte),
	newEncoding("WIN1253", singleByte),
	newEncoding("WIN1254", singleByte),
	newEncoding("WIN1255", singleByte),
	newEncoding("WIN1256", singleByte),
	newEncoding("WIN1257", singleByte),
	newEncoding("WIN1258", singleByte, "abc", "tcvn", "tcvn5712", "vscii"),
	newEncoding("KOI8R", singleByte, "koi8"),
	newEncoding("KOI8U", singleByte),
	newEncoding("SJIS", shiftJIS, "shiftjis", "mskanji", "win932"),
	newEncoding("EUC_JP", eucJP),
	newEncoding("EUC_KR", eucKR),
	newEncoding("UHC", doubleByte, "win949"),
	newEncoding("EUC_CN", eucKR),
	newEncoding("GBK", doubleByte, "win936"),
	newEncoding("GB18030", gb18030),
	newEncoding("BIG5", doubleByte, "win950"),
}

// All returns every encoding. The slice must not be modified.
func All() []*Encoding { return encodings }

var nameSpelling = strings.NewReplacer("windows", "win", "-", "", "_", "", " ", "")

// normalizeName drops the differences between spellings of a name, such as Windows-1252 and WIN1252.
func normalizeName(name string) string { return nameSpelling.Replace(strings.ToLower(name)) }

var byName = sync.OnceValue(func() map[string]*Encoding {
	names := map[string]*Encoding{"utf8": nil, "unicode": nil, "sqlascii": nil}
	for _, e := range encodings {
		names[normalizeName(e.Name)] = e
		for _, alias := range e.aliases {
			names[alias] = e
		}
	}
	return names
})

// Named returns the encoding with a name or alias, and whether there is one. The encoding
// is nil for UTF8 and SQL_ASCII, which need no conversion.
func Named(name string) (*Encoding, bool) {
	e, known := byName()[normalizeName(name)]
	return e, known
}

// CodeLength returns the length of the code that starts text, or zero if it is malformed or cut short.
func (e *Encoding) CodeLength(text []byte) int {
	length, wellFormed := e.form(text)
	if !wellFormed {
		return 0
	}
	return length
}

// Encode appends valid UTF-8 text to buf, converted.
func (e *Encoding) Encode(buf []byte, text string) ([]byte, error) {
	codes := e.encoding()
	for _, r := range text {
		if r < utf8.RuneSelf {
			buf = append(buf, byte(r))
			continue
		}
		number, found := codes.find(uint32(r))
		if !found {
			return nil, untranslatable([]byte(string(r)), "UTF8", e.Name)
		}
		buf = AppendCode(buf, number)
	}
	return buf, nil
}

// Decoder returns a converter to UTF-8. It delivers all that precedes a bad code, and then the error.
func (e *Encoding) Decoder() transform.Transformer { return decoder{Encoding: e} }

type decoder struct {
	*Encoding
	transform.NopResetter
}

func (d decoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	characters := d.decoding()
	for read < len(src) {
		if len(dst)-written < utf8.UTFMax {
			return written, read, transform.ErrShortDst
		}
		rest := src[read:]
		if rest[0] != 0 && rest[0] < utf8.RuneSelf {
			dst[written] = rest[0]
			written++
			read++
			continue
		}
		length, wellFormed := d.form(rest)
		if length > len(rest) && !atEOF {
			return written, read, transform.ErrShortSrc
		}
		code := rest[:min(length, len(rest))]
		if !wellFormed || code[0] == 0 {
			return written, read, pgerr.New(pgerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "%s": % #x`, d.Name, code)
		}
		r, found := characters.find(CodeNumber(code))
		if !found {
			return written, read, untranslatable(code, d.Name, "UTF8")
		}
		written += utf8.EncodeRune(dst[written:], rune(r))
		read += length
	}
	return written, read, nil
}

func untranslatable(code []byte, from, to string) error {
	character := fmt.Sprintf(`character with byte sequence % #x in encoding "%s"`, code, from)
	return pgerr.New(pgerr.UntranslatableCharacter, `%s has no equivalent in encoding "%s"`, character, to)
}
