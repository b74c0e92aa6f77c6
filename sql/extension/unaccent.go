package extension

import (
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/txdb/txdb/sql/fulltext"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

const unaccentDictionary = 16004

func registerUnaccent(r *function.Registry) {
	e := r.AddExtension("unaccent", "1.1", "text search dictionary that removes accents")
	e.Dictionary = &fulltext.Dictionary{
		OID: unaccentDictionary, Template: fulltext.UnaccentTemplate, Name: "unaccent", Options: "rules = 'unaccent'",
		Lexize: lexizeUnaccented, Filters: true,
	}
	e.Scalar("unaccent(text) text stable unaccent; unaccent(regdictionary, text) text stable unaccent", try(unaccent))
}

func unaccent(args []value) (value, error) {
	if len(args) > 1 && args[0].Int() != unaccentDictionary {
		return types.Null, pgerr.Unsupported("unaccent with another dictionary than the extension's")
	}
	plain := withoutAccents(args[len(args)-1].Str())
	return types.NewString(plain), types.CheckSize(int64(len(plain)))
}

func withoutAccents(text string) string {
	replacements := accentReplacements()
	var plain strings.Builder
	for _, r := range text {
		if r < utf8.RuneSelf {
			plain.WriteByte(byte(r))
		} else if replacement, found := replacements[r]; found {
			plain.WriteString(replacement)
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// lexizeUnaccented does not know a word that it would not change.
func lexizeUnaccented(token string) (lexeme string, known bool) {
	plain := withoutAccents(token)
	return plain, plain != token
}

// accentReplacements builds the dictionary. A change to its tables needs a new version of function.UnaccentRules.
var accentReplacements = sync.OnceValue(func() map[rune]string {
	replacements := map[rune]string{}
	for _, span := range marks {
		for r := span[0]; r <= span[1]; r++ {
			replacements[r] = ""
		}
	}
	withoutMark := func(r rune) rune {
		if replacement, found := replacements[r]; found && replacement == "" {
			return -1
		}
		return r
	}
	for _, span := range decomposed {
		for r := span[0]; r <= span[1]; r++ {
			if plain := strings.Map(withoutMark, norm.NFKD.String(string(r))); plain != string(r) {
				replacements[r] = plain
			}
		}
	}
	for plain, characters := range lookalikes {
		for _, r := range characters {
			replacements[r] = plain
		}
	}
	return replacements
})

// The tables below are chosen to give PostgreSQL 18's results, which follow Unicode's data and CLDR's Latin-ASCII transform.

// marks are the spans of combining characters that are removed.
var marks = [][2]rune{{0x300, 0x362}, {0x20DD, 0x20E0}, {0x20E2, 0x20E4}}

// decomposed are the spans whose characters become their compatibility decomposition, without its marks.
var decomposed = [][2]rune{
	{0xAA, 0xAA}, {0xB5, 0xB5}, {0xBA, 0x1E1}, {0x1E6, 0x1ED}, {0x1F0, 0x1FB}, {0x200, 0x2B0}, {0x2B2, 0x2B3},
	{0x2B7, 0x2B8}, {0x2E1, 0x2E3}, {0x386, 0x386}, {0x388, 0x3D2}, {0x3D5, 0x3F9}, {0x401, 0x401}, {0x451, 0x451},
	{0x1D2C, 0x1D2C}, {0x1D2E, 0x1D31}, {0x1D33, 0x1D3C}, {0x1D3E, 0x1D43}, {0x1D47, 0x1D49}, {0x1D4D, 0x1D50},
	{0x1D52, 0x1D52}, {0x1D56, 0x1D58}, {0x1D5B, 0x1D5B}, {0x1D5D, 0x1D6A}, {0x1D9C, 0x1D9C}, {0x1DA0, 0x1DA0},
	{0x1DBB, 0x1DBB}, {0x1DBF, 0x1E99}, {0x1EA0, 0x1FBC}, {0x1FBE, 0x1FBE}, {0x1FC2, 0x1FCC}, {0x1FD0, 0x1FDB},
	{0x1FE0, 0x1FEC}, {0x1FF2, 0x1FFC}, {0x2024, 0x2026}, {0x203C, 0x203C}, {0x2047, 0x2049}, {0x2071, 0x2071},
	{0x207F, 0x207F}, {0x2090, 0x2093}, {0x2095, 0x209C}, {0x2100, 0x2106}, {0x2109, 0x210E}, {0x2110, 0x211D},
	{0x2121, 0x2121}, {0x2124, 0x2134}, {0x2139, 0x213F}, {0x2145, 0x217F}, {0x2474, 0x24B5}, {0x2A74, 0x2A76},
	{0x2C7C, 0x2C7D}, {0x3371, 0x3377}, {0x337A, 0x337A}, {0x3380, 0x3381}, {0x3383, 0x338B}, {0x338E, 0x3394},
	{0x3399, 0x339A}, {0x339C, 0x339E}, {0x33A9, 0x33AD}, {0x33B0, 0x33B1}, {0x33B3, 0x33B5}, {0x33B7, 0x33BB},
	{0x33BD, 0x33BF}, {0x33C2, 0x33DD}, {0xA7F2, 0xA7F4}, {0xFB00, 0xFB06}, {0xFE10, 0xFE16}, {0xFE19, 0xFE30},
	{0xFE35, 0xFE38}, {0xFE47, 0xFE48}, {0xFE50, 0xFE6B}, {0xFF01, 0xFF5E}, {0x107A5, 0x107A5}, {0x1D400, 0x1D6A3},
	{0x1D6A8, 0x1D6B8}, {0x1D6BA, 0x1D6C0}, {0x1D6C2, 0x1D6DA}, {0x1D6E2, 0x1D6F2}, {0x1D6F4, 0x1D6FA}, {0x1D6FC, 0x1D714},
	{0x1D71C, 0x1D72C}, {0x1D72E, 0x1D734}, {0x1D736, 0x1D74E}, {0x1D756, 0x1D766}, {0x1D768, 0x1D76E}, {0x1D770, 0x1D788},
	{0x1D790, 0x1D7A0}, {0x1D7A2, 0x1D7A8}, {0x1D7AA, 0x1D7C2}, {0x1F100, 0x1F129},
}

// lookalikes lists, under their replacement, the characters that do not decompose to it.
var lookalikes = map[string]string{
	" 0/3": "↉", " 1/": "⅟", " 1/10": "⅒", " 1/2": "½", " 1/3": "⅓", " 1/4": "¼", " 1/5": "⅕", " 1/6": "⅙", " 1/7": "⅐",
	" 1/8": "⅛", " 1/9": "⅑", " 2/3": "⅔", " 2/5": "⅖", " 3/4": "¾", " 3/5": "⅗", " 3/8": "⅜", " 4/5": "⅘", " 5/6": "⅚",
	" 5/8": "⅝", " 7/8": "⅞", "!": "¡", "\"": "ʺ“”‟″〝〞", "'": "ʹʻʼʽˈ‘’‛′", "'n": "ŉ", "((": "⦅｟", "(C)": "©", "(P)": "℗",
	"(R)": "®", "))": "⦆｠", "*": "×⁎", "+": "˖", "+/-": "±", ",": "‚、︑﹑､", ",,": "„", "-": "\u00ad˗‐‑‒–—―−︱︲﹘", "->": "￫",
	".": "。︒｡", "/": "÷⁄∕", "0": "〇", ":": "ː", "<": "˂‹〈︿", "<-": "￩", "<<": "«≪《︽", ">": "˃›〉﹀", ">>": "»≫》︾", "?": "¿",
	"A": "Ⱥᴀ", "A/m": "㏟", "AA": "Ꜳ", "AE": "Æᴁ", "AO": "Ꜵ", "AU": "Ꜷ", "AV": "ꜸꜺ", "AY": "Ꜽ", "B": "ƁƂɃʙᴃ", "C": "ƇȻᴄꞒ",
	"C/kg": "㏆", "CE": "₠", "Cr": "₢", "D": "ÐĐƉƊƋᴅᴆꝹ", "E": "ƐɆᴇ", "F": "ƑꜰꝻ", "Fr.": "₣", "G": "ƓǤɢʛꞠ", "H": "ĦʜⱧꞪ",
	"I": "ƖƗɪᵻ", "J": "Ɉᴊ", "K": "ƘᴋⱩꝀꝂꝄꞢ", "L": "ĿŁȽʟᴌⱠⱢꝆꝈ", "L.": "₤", "LL": "Ỻ", "M": "ᴍⱮ", "N": "ŊƝɴꞐꞤ", "O": "ØᴏꝊꝌ",
	"OE": "Œɶ", "OI": "Ƣ", "OO": "Ꝏ", "P": "Ƥᴘ℘ⱣꝐꝒꝔ", "Pts": "₧", "Q": "ꝖꝘ", "R": "ɌʀⱤꝶꞦ", "Rs": "₹", "Rx": "℞",
	"S": "ⱾꜱꞨ", "SS": "ẞ", "T": "ŦƬƮȾᴛꞆ", "TH": "ÞꝤꝦ", "TL": "₺", "U": "Ʉᴜᵾ", "V": "ƲᴠỼꝞ", "V/m": "㏞", "VY": "Ꝡ",
	"W": "ᴡⱲ", "Y": "ƳɎʏỾ", "Z": "ƵȤᴢⱫⱿ", "[": "⁅〔〘〚︹﹝", "\\": "∖", "]": "⁆〕〙〛︺﹞", "^": "˄ˆ", "`": "ˋ", "a": "ᶏẚⱥ",
	"aa": "ꜳ", "ae": "æ", "ao": "ꜵ", "au": "ꜷ", "av": "ꜹꜻ", "ay": "ꜽ", "b": "ƀƃɓᵬᶀ", "c": "ƈȼɕꞓ", "d": "ðđƌȡɖɗᵭᶁᶑꝱꝺ",
	"db": "ȸ", "dz": "ʣʥ", "e": "ɇɛᶒᶓⱸ", "f": "ƒᵮᶂꝼ", "g": "ǥɠɡᶃꞡ", "h": "ħɦɧⱨ", "hv": "ƕ", "i": "ıɨᶖ", "j": "ȷɉɟʝ",
	"k": "ƙᶄⱪꝁꝃꝅꞣ", "l": "ŀłƚȴɫɬɭᶅⱡꝇꝉꝲ", "ll": "ỻ", "ls": "ʪ", "lz": "ʫ", "m": "ɱᵯᶆꝳ", "m/s": "㎧", "n": "ŋƞȵɲɳᵰᶇꝴꞑꞥ",
	"o": "øⱺꝋꝍ", "oe": "œ", "oi": "ƣ", "oo": "ꝏ", "p": "ƥᵱᵽᶈꝑꝓꝕ", "pH": "㏗", "q": "ĸʠꝗꝙ", "qp": "ȹ", "r": "ɍɼɽɾᵲᵳᶉꝵꞧ",
	"rad/s": "㎮", "s": "ȿʂᵴᶊẜẝꞩ", "ss": "ß", "t": "ŧƫƭȶʈᵵⱦꝷꞇ", "th": "þᵺꝥꝧ", "ts": "ʦ", "u": "ʉᶙ", "ue": "ᵫ",
	"v": "ʋᶌỽⱱⱴꝟ", "vy": "ꝡ", "w": "ⱳ", "x": "ᶍ", "y": "ƴɏỿ", "z": "ƶȥɀʐʑᵶᶎⱬ", "|": "∣", "||": "‖∥", "~": "˜",
}
