package jsonpath

import (
	"slices"
	"strconv"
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
		return n.value.String()
	case opVariable:
		return "$" + json.Quote(n.text)
	case "!":
		return "!(" + n.args[0].String() + ")"
	case "exists":
		return "exists (" + n.args[0].String() + ")"
	case "is unknown":
		return "(" + n.args[0].String() + ") is unknown"
	case opPlus, opMinus:
		return n.op[len("sign"):] + n.args[0].parenthesized(rankUnary)
	case "like_regex":
		text := n.args[0].parenthesized(rankUnary) + " like_regex " + json.Quote(n.text)
		if n.flags != "" {
			text += " flag " + json.Quote(n.flags)
		}
		return text
	}
	if rank, ok := precedence[n.op]; ok {
		return n.args[0].parenthesized(rank) + " " + strings.Replace(n.op, "starts", "starts with", 1) + " " + n.args[1].parenthesized(rank)
	}
	of := n.args[0]
	if of.rank() <= rankUnary || of.isPredicate() || of.isNumber() {
		return "(" + of.String() + ")" + n.accessor()
	}
	return of.String() + n.accessor()
}

func (n *node) accessor() string {
	switch n.op {
	case opMember:
		return "." + json.Quote(n.text)
	case opMethod:
		var args []string
		for _, arg := range n.args[1:] {
			args = append(args, arg.String())
		}
		return "." + n.text + "(" + strings.Join(args, ",") + ")"
	case "?":
		return "?(" + n.args[1].String() + ")"
	case ".**":
		return n.op + n.levels()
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

// levels prints the range that follows .**.
func (n *node) levels() string {
	switch {
	case n.from == 0 && n.to == lastLevel:
		return ""
	case n.from == n.to:
		return "{" + levelName(n.from) + "}"
	}
	return "{" + levelName(n.from) + " to " + levelName(n.to) + "}"
}

func levelName(level int) string {
	if level == lastLevel {
		return "last"
	}
	return strconv.Itoa(level)
}
