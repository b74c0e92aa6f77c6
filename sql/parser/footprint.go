package parser

import (
	"strings"

	"github.com/txdb/txdb/internal/quota"
)

const (
	// memoryPerToken is what one token takes in the grammar, the tree and the plan together.
	memoryPerToken = 400
	// textCopies is how often the text is held on its way through the grammar.
	textCopies = 8
	// shortQuery is the length below which a query is not read for an estimate.
	shortQuery = 512
	// typicalTokenLength is the length of a token that is assumed for a short query.
	typicalTokenLength = 4
	// maxOpeningQuote is how far into a dollar-quoted or escaped string its content may start.
	maxOpeningQuote = 70
)

// Footprint estimates the memory that parsing and planning a query takes. It is
// zero for one that Parse will refuse for its size.
func Footprint(sql string) int64 {
	if len(sql) < shortQuery {
		return int64(len(sql)) * memoryPerToken / typicalTokenLength
	}
	bytes := textCopies * int64(len(sql))
	l := lexer{sql: sql}
	for tokens := 0; tokens <= maxTokens; tokens++ {
		switch l.next() {
		case tokenEnd:
			return bytes + memoryPerToken*int64(tokens)
		case tokenString: // it may be an array or JSON, which takes memory for each element
			bytes += quota.Nodes(l.text()[1:])
		case tokenQuoted:
			if start := strings.IndexAny(l.text(), "[{"); start >= 0 && start < maxOpeningQuote {
				bytes += quota.Nodes(l.text()[start:])
			}
		}
	}
	return 0
}
