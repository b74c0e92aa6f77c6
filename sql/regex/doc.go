// Package regex matches PostgreSQL's advanced regular expressions. It is internal to txdb.
// Go's regexp package will not do: it lacks lookaround and back references, and it chooses
// other matches for groups and for non-greedy quantifiers.
//
// Call [Compile], and then [Regexp.Match] or [Regexp.Find]. The work has four stages:
//
//  1. The parser turns the pattern into a tree of nodes (syntax.go, chars.go).
//  2. The compiler turns the tree into a nondeterministic finite automaton, or NFA, that can
//     run forward or backward. Each use of a node becomes a fragment of it (compile.go).
//  3. The NFA is simulated over the text, in all its possible states at once, to find where
//     matches start and end (match.go). It has no record of groups.
//  4. If the pattern has groups, the match is divided among the fragments from the top down,
//     by running each on its own (capture.go). PostgreSQL calls this dissection.
//
// An NFA cannot check a back reference. In stage 3 a back reference matches whatever its
// group's pattern could, and stage 4 rejects the match if the two texts differ.
//
// Inside the package, errors unwind with pgerr.Raise.
package regex
