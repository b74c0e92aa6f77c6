package fulltext

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/txdb/txdb/sql/locale"
)

// parser finds tokens. Its methods take an offset in the text, and most return where what they look for ends,
// or 0 if it is not there.
type parser struct {
	text string
	// inScript is set inside a script or style element, whose text is all blank.
	inScript bool
	// No host, path or comment starts before these offsets. They keep a search that fails from being repeated.
	noHostBefore, noPathBefore, noCommentBefore int
}

// Tokens yields the tokens of a text. A URL and a hyphenated word come whole, and then in parts.
func Tokens(text string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		p := &parser{text: text}
		for start := 0; start < len(text); {
			kind, end := p.token(start)
			token := Token{kind, text[start:end]}
			if !yield(token) || kind.isRepeated() && !yieldParts(token, yield) {
				return
			}
			start = end
			// A hyphen after a compound is no minus sign.
			if kind.isRepeated() && kind != url && p.at(end) == '-' && isWordRune(p.runeAt(end+1)) {
				if !yield(Token{blank, "-"}) {
					return
				}
				start++
			}
		}
	}
}

func yieldParts(whole Token, yield func(Token) bool) bool {
	if whole.Type == url {
		slash := strings.IndexByte(whole.Text, '/')
		return yield(Token{host, whole.Text[:slash]}) && yield(Token{urlPath, whole.Text[slash:]})
	}
	for rest := whole.Text; ; {
		text, after, more := strings.Cut(rest, "-")
		if !yield(Token{classify(text, asciiPart, part, numPart), text}) {
			return false
		}
		if !more {
			return true
		}
		if !yield(Token{blank, "-"}) {
			return false
		}
		rest = after
	}
}

// classify chooses a type by the characters of a word.
func classify(text string, ascii, letters, withDigits TokenType) TokenType {
	switch {
	case strings.ContainsFunc(text, isDigit):
		return withDigits
	case strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }):
		return letters
	}
	return ascii
}

func isDigit(r rune) bool       { return '0' <= r && r <= '9' }
func isASCIILetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }
func isASCIIAlnum(r rune) bool  { return isDigit(r) || isASCIILetter(r) }
func isAlnum(r rune) bool {
	return isASCIIAlnum(r) || r >= utf8.RuneSelf && locale.Unicode.Is(r, locale.Alpha)
}
func isSpace(r rune) bool { return locale.Unicode.Is(r, locale.Space) }

// isWordRune includes the marks, which continue a word but do not start one.
func isWordRune(r rune) bool {
	return isAlnum(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Mn, unicode.Me, unicode.Mc, unicode.Cf)
}

func isOneOf(r rune, set string) bool {
	return r < utf8.RuneSelf && strings.IndexByte(set, byte(r)) >= 0
}

// at returns the byte at an offset, or 0 past the end.
func (p *parser) at(i int) rune {
	if i >= len(p.text) {
		return 0
	}
	return rune(p.text[i])
}

func (p *parser) runeAt(i int) rune {
	if p.at(i) < utf8.RuneSelf {
		return p.at(i)
	}
	r, _ := utf8.DecodeRuneInString(p.text[i:])
	return r
}

// skip returns the first offset from i on whose character is not in a class.
func (p *parser) skip(i int, in func(rune) bool) int {
	for offset, r := range p.text[i:] {
		if !in(r) {
			return i + offset
		}
	}
	return len(p.text)
}

func (p *parser) token(start int) (kind TokenType, end int) {
	first := p.runeAt(start)
	switch {
	case first == '<':
		kind, end = tag, p.tag(start)
	case p.inScript:
	case isAlnum(first):
		return p.alphanumeric(start)
	case isOneOf(first, "+-") && isDigit(p.at(start+1)):
		kind, end = p.number(start + 1)
		switch kind {
		case version:
			return blank, start + 1
		case unsigned:
			kind = signed
		}
	case first == '&':
		kind, end = entity, p.entity(start)
	case isOneOf(first, "~/."):
		kind, end = file, p.path(start)
	}
	if end > 0 {
		return kind, end
	}
	_, size := utf8.DecodeRuneInString(p.text[start:])
	return blank, p.skip(start+size, func(r rune) bool { return r != '<' && (p.inScript || !isAlnum(r) && !isOneOf(r, "+-&/")) })
}

// alphanumeric reads a token that starts with a letter or a digit.
func (p *parser) alphanumeric(start int) (TokenType, int) {
	if kind, end := p.address(start); end > 0 {
		return kind, end
	}
	end := p.skip(start, isWordRune)
	kind := classify(p.text[start:end], asciiWord, word, numWord)
	if isDigit(p.at(start)) {
		number, numberEnd := p.number(start)
		if number != unsigned {
			return number, numberEnd
		}
		if numberEnd == end {
			kind = unsigned
		}
	}
	longer, longerEnd := kind, 0
	switch next := p.at(end); {
	case next == '-' && kind != unsigned:
		longerEnd = p.compound(end)
		longer = classify(p.text[start:max(end, longerEnd)], asciiCompound, compound, numCompound)
	case kind == word:
	case next == '@':
		longer, longerEnd = email, p.mailHost(end+1)
	case next == '/':
		longer, longerEnd = file, p.path(end)
	case next == '.' && kind != unsigned && isFileRune(p.at(end+1)):
		longer, longerEnd = file, p.restOfPath(end+1)
	case kind == asciiWord && strings.HasPrefix(p.text[end:], "://"):
		longer, longerEnd = protocol, end+len("://")
	}
	if longerEnd > 0 {
		return longer, longerEnd
	}
	return kind, end
}

// compound reads the parts that follow a word. Each has a hyphen before it, and is more than a number.
func (p *parser) compound(i int) (end int) {
	for p.at(i) == '-' && isAlnum(p.runeAt(i+1)) {
		next := p.skip(i+1, isWordRune)
		if next == p.skip(i+1, isDigit) {
			break
		}
		i, end = next, next
	}
	return end
}

// number reads one that starts with a digit.
func (p *parser) number(start int) (TokenType, int) {
	end := p.skip(start, isDigit)
	dots := 0
	for p.at(end) == '.' && isDigit(p.at(end+1)) {
		end = p.skip(end+1, isDigit)
		dots++
	}
	switch exponentEnd := p.exponent(end); {
	case dots > 1:
		return version, end
	case exponentEnd > 0:
		return scientific, exponentEnd
	case dots == 1:
		return decimal, end
	}
	return unsigned, end
}

func (p *parser) exponent(i int) int {
	if !isOneOf(p.at(i), "eE") {
		return 0
	}
	i++
	if isOneOf(p.at(i), "+-") {
		i++
	}
	if !isDigit(p.at(i)) {
		return 0
	}
	return p.skip(i, isDigit)
}
