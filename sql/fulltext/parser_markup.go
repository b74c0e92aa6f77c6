package fulltext

import "strings"

// This file finds the tags, comments and entities of XML and HTML.

func startsXMLName(r rune) bool { return isASCIILetter(r) || isOneOf(r, ":_") }

func isXMLNameRune(r rune) bool { return isAlnum(r) || isOneOf(r, ":_.-") }

func (p *parser) entity(start int) int {
	i := start + 1
	class := isXMLNameRune
	switch {
	case p.at(i) == '#' && isOneOf(p.at(i+1), "xX"):
		i += 2
		class = func(r rune) bool { return isOneOf(r, "0123456789abcdefABCDEF") }
	case p.at(i) == '#':
		i++
		class = isDigit
	case !startsXMLName(p.at(i)):
		return 0
	}
	if end := p.skip(i, class); end > i && p.at(end) == ';' {
		return end + 1
	}
	return 0
}

func (p *parser) tag(start int) int {
	rest := p.text[start:]
	switch {
	case strings.HasPrefix(rest, "<!--"):
		return p.comment(start + len("<!--"))
	case strings.HasPrefix(rest, "<!D"), strings.HasPrefix(rest, "<!d"), strings.HasPrefix(rest, "<?x"):
		return p.attributes(start + len("<!D"))
	case !startsXMLName(p.at(start+1)) && (p.at(start+1) != '/' || !isASCIILetter(p.at(start+2))):
		return 0
	}
	end := p.skip(start+2, isXMLNameRune)
	if strings.HasPrefix(p.text[end:], "/>") {
		return end + len("/>")
	}
	if p.at(end) != '>' && !isSpace(p.runeAt(end)) {
		return 0
	}
	name, closes := strings.CutPrefix(p.text[start+1:end], "/")
	if strings.EqualFold(name, "script") || strings.EqualFold(name, "style") {
		p.inScript = !closes
	}
	return p.attributes(end)
}

func (p *parser) comment(i int) int {
	if i < p.noCommentBefore {
		return 0
	}
	length := strings.Index(p.text[i:], "-->")
	if length < 0 {
		p.noCommentBefore = len(p.text)
		return 0
	}
	return i + length + len("-->")
}

// attributes reads to the end of a tag.
func (p *parser) attributes(i int) int {
	for {
		i = p.skip(i, func(r rune) bool { return isASCIIAlnum(r) || isOneOf(r, "=-_#/:.&?%~") || isSpace(r) })
		quote := p.at(i)
		if quote == '>' {
			return i + 1
		}
		if !isOneOf(quote, `'"`) {
			return 0
		}
		i++
		for p.at(i) != quote {
			if i >= len(p.text) {
				return 0
			}
			if p.at(i) == '\\' {
				i++
			}
			i++
		}
		i++
	}
}
