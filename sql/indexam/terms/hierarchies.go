package terms

import (
	"net/netip"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// A network and an ltree are paths in a tree, whose steps are bits or labels. The term is the path written
// out, so the descendants of a path are a span of terms, and each of its ancestors is one term.

// maxSteps is the longest path whose ancestors are looked up.
const maxSteps = 256

// pathQuery finds a path itself and, as asked, the paths above it and below it. No step may be a prefix of another.
func pathQuery(root string, steps []string, above, below bool) Query {
	if above && len(steps) > maxSteps {
		return Everything
	}
	var parts []Query
	path := []byte(root)
	for _, step := range steps {
		if above {
			parts = append(parts, term(word(string(path))))
		}
		path = append(path, step...)
	}
	if below {
		return AnyOf(append(parts, startingWith(string(path)))...)
	}
	return AnyOf(append(parts, term(word(string(path))))...)
}

func pathTerm(root string, steps []string) string {
	path := []byte(root)
	for _, step := range steps {
		path = append(path, step...)
	}
	return word(string(path))
}

// networkPath returns the family, and the bits of the network.
func networkPath(p netip.Prefix) (root string, steps []string) {
	address := p.Addr().AsSlice()
	for i := range p.Bits() {
		steps = append(steps, [...]string{"0", "1"}[address[i/8]>>(7-i%8)&1])
	}
	if p.Addr().Is4() {
		return "4", steps
	}
	return "6", steps
}

func networkTerms(_ Key, v types.Value, _ function.Env, add func(string)) {
	add(pathTerm(networkPath(v.Network())))
}

func networkQuery(_ Key, c Condition, _ function.Env) Query {
	if c.Operator == "<>" {
		return Everything
	}
	root, steps := networkPath(c.Value.Network())
	return pathQuery(root, steps, c.Operator == "&&" || c.Operator[0] == '>', c.Operator == "&&" || c.Operator[0] == '<')
}

func labelPath(v types.Value) (root string, steps []string) {
	for _, label := range v.Ltree().Labels() {
		steps = append(steps, label+".")
	}
	return ".", steps
}

func labelTerms(_ Key, v types.Value, _ function.Env, add func(string)) { add(pathTerm(labelPath(v))) }

func labelQuery(_ Key, c Condition, _ function.Env) Query {
	if c.Type != types.Ltree { // an array of paths
		return Everything
	}
	root, steps := labelPath(c.Value)
	return pathQuery(root, steps, c.Operator == "@>", c.Operator == "<@")
}
