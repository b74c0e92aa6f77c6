package fulltext

// This file finds hosts, e-mail addresses, URLs and paths.

// labels reads ASCII letters and digits that are joined by single dots, hyphens and underscores.
// domainEnd is the end of the last label that could be a top-level domain, or 0.
func (p *parser) labels(start int) (end, domainEnd int) {
	if !isASCIIAlnum(p.at(start)) || isDigit(p.at(start)) && p.exponent(p.skip(start, isDigit)) > 0 {
		return 0, 0
	}
	end = p.skip(start, isASCIIAlnum)
	for isOneOf(p.at(end), ".-_") && isASCIIAlnum(p.at(end+1)) {
		separator := end
		end = p.skip(separator+1, isASCIIAlnum)
		if p.at(separator) == '.' && end-separator > 2 && p.skip(separator+1, isASCIILetter) == end {
			domainEnd = end
		}
	}
	return end, domainEnd
}

func (p *parser) withPort(hostEnd int) int {
	if hostEnd > 0 && p.at(hostEnd) == ':' && isDigit(p.at(hostEnd+1)) {
		return p.skip(hostEnd+1, isDigit)
	}
	return hostEnd
}

// mailHost reads what follows an @.
func (p *parser) mailHost(start int) int {
	_, domainEnd := p.labels(start)
	return p.withPort(domainEnd)
}

// address reads an e-mail address, a URL without its protocol, or a host.
func (p *parser) address(start int) (TokenType, int) {
	if start < p.noHostBefore {
		return 0, 0
	}
	end, domainEnd := p.labels(start)
	if end > 0 && p.at(end) == '@' {
		if mailEnd := p.mailHost(end + 1); mailEnd > 0 {
			return email, mailEnd
		}
	}
	if domainEnd == 0 {
		p.noHostBefore = end
		return 0, 0
	}
	end = p.withPort(domainEnd)
	if p.at(end) == '/' && isURLRune(p.at(end+1)) {
		return url, p.skip(end, isURLRune)
	}
	return host, end
}

func isURLRune(r rune) bool { return ' ' < r && r < 0x7F && !isOneOf(r, "\"<>\\^`{|}") }

func isFileRune(r rune) bool { return isASCIIAlnum(r) || r == '_' }

// path reads one that starts with a slash, a dot or a tilde.
func (p *parser) path(start int) int {
	if start < p.noPathBefore {
		return 0
	}
	name, end := p.directories(start)
	if name > 0 {
		return p.restOfPath(name)
	}
	return end
}

// directories reads marks such as /, ../ and ~/ and returns where the name after them starts.
// If no name follows, a path may still end with the last .. among them.
func (p *parser) directories(start int) (name, end int) {
	i := start
	if p.at(i) == '/' {
		i++
	}
	for {
		mark := i
		switch {
		case p.at(i) == '.' && p.at(i+1) == '.':
			i += 2
			if i == len(p.text) || p.at(i) == '/' || isSpace(p.runeAt(i)) {
				end = i
			}
		case isOneOf(p.at(i), ".~"):
			i++
		}
		// A name may follow a tilde anywhere, but a dot only after a slash.
		if isFileRune(p.at(i)) && i-mark < 2 && (mark > start || p.at(mark) == '~') {
			return i, 0
		}
		if i == mark || p.at(i) != '/' {
			if end == 0 {
				p.noPathBefore = mark - 1
			}
			return 0, end
		}
		i++
	}
}

// restOfPath reads on from the start of a name.
func (p *parser) restOfPath(i int) int {
	for {
		i = p.skip(i, func(r rune) bool { return isFileRune(r) || r == '-' })
		switch {
		case p.at(i) == '.' && isFileRune(p.at(i+1)):
			i++
		case p.at(i) == '/':
			name, end := p.directories(i)
			if name == 0 {
				return max(i, end)
			}
			i = name
		default:
			return i
		}
	}
}
