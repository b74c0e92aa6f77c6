// Package charset finds character encodings by PostgreSQL's names. It is internal to txdb.
package charset

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
)

// encodings is keyed by PostgreSQL's names, in lower case without punctuation.
var encodings = map[string]encoding.Encoding{
	"utf8": nil, "unicode": nil, "sqlascii": nil,

	"latin1": charmap.ISO8859_1, "iso88591": charmap.ISO8859_1,
	"latin2": charmap.ISO8859_2, "iso88592": charmap.ISO8859_2,
	"latin3": charmap.ISO8859_3, "iso88593": charmap.ISO8859_3,
	"latin4": charmap.ISO8859_4, "iso88594": charmap.ISO8859_4,
	"latin5": charmap.ISO8859_9, "iso88599": charmap.ISO8859_9,
	"latin6": charmap.ISO8859_10, "iso885910": charmap.ISO8859_10,
	"latin7": charmap.ISO8859_13, "iso885913": charmap.ISO8859_13,
	"latin8": charmap.ISO8859_14, "iso885914": charmap.ISO8859_14,
	"latin9": charmap.ISO8859_15, "iso885915": charmap.ISO8859_15,
	"latin10": charmap.ISO8859_16, "iso885916": charmap.ISO8859_16,
	"iso88595": charmap.ISO8859_5, "iso88596": charmap.ISO8859_6,
	"iso88597": charmap.ISO8859_7, "iso88598": charmap.ISO8859_8,

	"win866": charmap.CodePage866, "win874": charmap.Windows874,
	"win1250": charmap.Windows1250, "win1251": charmap.Windows1251, "win1252": charmap.Windows1252,
	"win1253": charmap.Windows1253, "win1254": charmap.Windows1254, "win1255": charmap.Windows1255,
	"win1256": charmap.Windows1256, "win1257": charmap.Windows1257, "win1258": charmap.Windows1258,
	"koi8": charmap.KOI8R, "koi8r": charmap.KOI8R, "koi8u": charmap.KOI8U,

	"sjis": japanese.ShiftJIS, "shiftjis": japanese.ShiftJIS, "win932": japanese.ShiftJIS, "eucjp": japanese.EUCJP,
	"euckr": korean.EUCKR, "uhc": korean.EUCKR, "win949": korean.EUCKR,
	"gbk": simplifiedchinese.GBK, "euccn": simplifiedchinese.GBK, "win936": simplifiedchinese.GBK, "gb18030": simplifiedchinese.GB18030,
	"big5": traditionalchinese.Big5, "win950": traditionalchinese.Big5,
}

var encodingSpelling = strings.NewReplacer("windows", "win", "-", "", "_", "", " ", "")

// Named returns an encoding, which is nil for UTF-8, and whether the name is known.
func Named(name string) (encoding.Encoding, bool) {
	e, ok := encodings[encodingSpelling.Replace(strings.ToLower(name))]
	return e, ok
}
