package jsonpath

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/types/json"
)

// String returns the canonical text.
func (p *Path) String() string {
	if p.strict {
		return "strict " + p.root.within(unary)
	}
	return p.root.within(unary)
}

// rank is the precedence of an operator, and above them all for anything else.
func (n *node) rank() int {
	if rank, ok := precedence[n.op]; ok {
		return rank
	} else if strings.HasPrefix(n.op, "sign") {
		return unary
	}
	return unary + 1
}

// within brackets a node that binds no tighter than its surroundings.
func (n *node) within(rank int) string {
	if n.rank() <= rank {
		return "(" + n.String() + ")"
	}
	return n.String()
}

func (n *node) String() string {
	switch n.op {
	case "$", "@", "last":
		return n.op
	case literal:
		return n.value.Raw
	case variable:
		return "$" + json.Quote(n.text)
	case "!":
		return "!(" + n.args[0].String() + ")"
	case "exists":
		return "exists (" + n.args[0].String() + ")"
	case "is unknown":
		return "(" + n.args[0].String() + ") is unknown"
	case "sign+", "sign-":
		return n.op[len("sign"):] + n.args[0].within(unary)
	case "like_regex":
		text := n.args[0].within(comparing) + " like_regex " + json.Quote(n.text)
		if n.flags != "" {
			text += " flag " + json.Quote(n.flags)
		}
		return text
	}
	if rank, ok := precedence[n.op]; ok {
		return n.args[0].within(rank) + " " + strings.Replace(n.op, "starts", "starts with", 1) + " " + n.args[1].within(rank)
	}
	of := n.args[0]
	if of.rank() <= unary || of.isPredicate() || of.op == literal && of.value.Kind == json.Number {
		return "(" + of.String() + ")" + n.accessor()
	}
	return of.String() + n.accessor()
}

func (n *node) accessor() string {
	switch n.op {
	case member:
		return "." + json.Quote(n.text)
	case method:
		return "." + n.text + "()"
	case "?":
		return "?(" + n.args[1].String() + ")"
	case ".**":
		return strings.TrimSuffix(".**{"+n.text+"}", "{0 to last}")
	case elements:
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
