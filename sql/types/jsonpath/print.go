package jsonpath

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/types/json"
)

// String returns the canonical text.
func (p *Path) String() string {
	if p.strict {
		return "strict " + p.root.parenthesized(rankUnary)
	}
	return p.root.parenthesized(rankUnary)
}

// rank is the precedence of an operator, and above them all for anything else.
func (n *node) rank() int {
	if rank, ok := precedence[n.op]; ok {
		return rank
	} else if strings.HasPrefix(n.op, "sign") {
		return rankUnary
	}
	return rankUnary + 1
}

// parenthesized prints n, in parentheses if it binds no tighter than the given rank.
func (n *node) parenthesized(rank int) string {
	if n.rank() <= rank {
		return "(" + n.String() + ")"
	}
	return n.String()
}

func (n *node) String() string {
	switch n.op {
	case "$", "@", "last":
		return n.op
	case opLiteral:
		return n.value.Raw
	case opVariable:
		return "$" + json.Quote(n.text)
	case "!":
		return "!(" + n.args[0].String() + ")"
	case "exists":
		return "exists (" + n.args[0].String() + ")"
	case "is unknown":
		return "(" + n.args[0].String() + ") is unknown"
	case "sign+", "sign-":
		return n.op[len("sign"):] + n.args[0].parenthesized(rankUnary)
	case "like_regex":
		text := n.args[0].parenthesized(rankComparison) + " like_regex " + json.Quote(n.text)
		if n.flags != "" {
			text += " flag " + json.Quote(n.flags)
		}
		return text
	}
	if rank, ok := precedence[n.op]; ok {
		return n.args[0].parenthesized(rank) + " " + strings.Replace(n.op, "starts", "starts with", 1) + " " + n.args[1].parenthesized(rank)
	}
	of := n.args[0]
	if of.rank() <= rankUnary || of.isPredicate() || of.op == opLiteral && of.value.Kind == json.Number {
		return "(" + of.String() + ")" + n.accessor()
	}
	return of.String() + n.accessor()
}

func (n *node) accessor() string {
	switch n.op {
	case opMember:
		return "." + json.Quote(n.text)
	case opMethod:
		return "." + n.text + "()"
	case "?":
		return "?(" + n.args[1].String() + ")"
	case ".**":
		return strings.TrimSuffix(".**{"+n.text+"}", "{0 to last}")
	case opSubscripts:
		var subscripts []string
		for bounds := range slices.Chunk(n.args[1:], 2) {
			subscripts = append(subscripts, bounds[0].String())
			if bounds[1] != nil {
				subscripts[len(subscripts)-1] += " to " + bounds[1].String()
			}
		}
		return "[" + strings.Join(subscripts, ",") + "]"
	}
	return n.op
}
