package spec

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/txdb/txdb/internal/isolab/sqltext"
)

// maxSessions bounds the connections that one file can ask for.
const maxSessions = 64

// Read parses a file.
func Read(path string, dialect sqltext.Dialect) (*Spec, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data, dialect)
}

// decode returns the text of a file, with Unix line ends.
func decode(path string, data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", &Error{path, i + 1, "this line is not UTF-8 text: save the file as UTF-8"}
		}
	}
	return text, nil
}

// Parse reads a spec. The path names it in errors, and is where the files that it names are looked for.
func Parse(path string, data []byte, dialect sqltext.Dialect) (*Spec, error) {
	text, err := decode(path, data)
	if err != nil {
		return nil, err
	}
	s := &Spec{Path: path, Dialect: dialect}
	tokens, err := s.scan(text)
	if err != nil {
		return nil, err
	}
	p := parser{spec: s, tokens: tokens, steps: map[string]*Block{}}
	p.file()
	if p.err != nil {
		return nil, p.err
	}
	return s, nil
}

// ParsePermutation reads one more order of the spec's steps, with or without
// the keyword. The origin names it in errors.
func (s *Spec) ParsePermutation(origin, text string) (Permutation, error) {
	source := &Spec{Path: origin, Dialect: s.Dialect}
	tokens, err := source.scan(text)
	if err != nil {
		return nil, err
	}
	p := parser{spec: source, tokens: tokens, steps: map[string]*Block{}}
	for _, move := range s.Steps() {
		p.steps[move.Step.Name] = move.Step
	}
	p.accept("permutation")
	permutation := p.permutation()
	p.expect(endToken, "the name of a step")
	return permutation, p.err
}

// parser is a recursive-descent parser. It keeps its first error, after which no token matches,
// so that its methods need not return errors.
type parser struct {
	spec   *Spec
	tokens []token
	steps  map[string]*Block
	err    error
}

func (p *parser) fail(line int, format string, args ...any) {
	if p.err == nil {
		p.err = &Error{p.spec.Path, line, fmt.Sprintf(format, args...)}
	}
}

func (p *parser) at(kind tokenKind) bool { return p.err == nil && p.tokens[0].kind == kind }

// accept consumes the next token if it is the given keyword or punctuation.
func (p *parser) accept(syntax string) bool {
	found := p.at(syntaxToken) && p.tokens[0].text == syntax
	if found {
		p.tokens = p.tokens[1:]
	}
	return found
}

// acceptWord consumes a word that is a keyword only before a token of the given kind, and elsewhere a name.
func (p *parser) acceptWord(word string, before tokenKind) bool {
	found := p.atWord(word, before)
	if found {
		p.tokens = p.tokens[1:]
	}
	return found
}

func (p *parser) atWord(word string, before tokenKind) bool {
	return p.at(nameToken) && p.tokens[0].text == word && p.tokens[1].kind == before
}

func (p *parser) unexpected(wanted string) {
	p.fail(p.tokens[0].line, "expected %s, found %s", wanted, p.tokens[0])
}

// expect consumes a token of the given kind. Otherwise it fails, with wanted in the message.
func (p *parser) expect(kind tokenKind, wanted string) token {
	t := p.tokens[0]
	if !p.at(kind) {
		p.unexpected(wanted)
	} else if kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) block(name string, session int) *Block {
	t := p.expect(blockToken, "SQL in { } after "+name)
	return &Block{Name: name, Session: session, SQL: t.text, Path: p.spec.Path, Line: t.line, Statements: p.spec.Dialect.Split(t.text)}
}

func (p *parser) file() {
	s := p.spec
	p.invariants()
	for p.accept("setup") {
		s.Setup = append(s.Setup, p.setup()...)
		p.invariants()
	}
	if p.accept("teardown") {
		s.Teardown = p.block("teardown", NoSession)
	}
	p.invariants()
	for p.accept("session") {
		s.Sessions = append(s.Sessions, p.session(len(s.Sessions)))
		p.invariants()
	}
	if s.Sessions == nil {
		p.unexpected(`"session" (a file has setup blocks, a teardown, sessions and permutations, in that order)`)
	}
	wanted := `"step", "session" or "permutation" (a session has a setup, steps and a teardown, in that order)`
	for p.accept("permutation") {
		s.Permutations = append(s.Permutations, p.permutation())
		wanted = `the name of a step or "permutation"`
		p.invariants()
	}
	p.expect(endToken, wanted)
}

func (p *parser) invariants() {
	for p.acceptWord("invariant", blockToken) {
		p.spec.Invariants = append(p.spec.Invariants, p.block("invariant", NoSession))
	}
}

// setup parses one of the file's setups, which may give many blocks.
func (p *parser) setup() (blocks []*Block) {
	var err error
	if p.acceptWord("from", nameToken) {
		name := p.expect(nameToken, "a file's name")
		path := name.text
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(p.spec.Path), path)
		}
		blocks, err = ReadSetup(path, p.spec.Dialect)
		if err != nil {
			p.fail(name.line, "%v", err)
		}
		return blocks
	}
	block := p.block("setup", NoSession)
	if p.err != nil || !block.isScript(p.spec.Dialect) {
		return []*Block{block}
	}
	blocks, p.err = block.commands(p.spec.Dialect)
	return blocks
}

func (p *parser) session(index int) *Session {
	name := p.expect(nameToken, "the session's name")
	if index == maxSessions {
		p.fail(name.line, "a file can have at most %d sessions", maxSessions)
	}
	for _, other := range p.spec.Sessions {
		if other.Name == name.text {
			p.fail(name.line, "there is already a session %s", name)
		}
	}
	session := &Session{Name: name.text}
	if p.accept("setup") {
		session.Setup = p.block("setup", index)
	}
	for p.accept("step") {
		name := p.expect(nameToken, "the step's name")
		if first := p.steps[name.text]; first != nil {
			p.fail(name.line, "step %s is already defined on line %d", name, first.Line)
		}
		p.steps[name.text] = p.stepBody(name.text, index)
		session.Steps = append(session.Steps, p.steps[name.text])
	}
	if session.Steps == nil {
		p.unexpected(fmt.Sprintf(`a "step" of session %s`, name))
	}
	if p.accept("teardown") {
		session.Teardown = p.block("teardown", index)
	}
	return session
}

// stepBody parses what follows the name of a step.
func (p *parser) stepBody(name string, session int) *Block {
	var condition *Block
	if p.acceptWord("if", blockToken) {
		condition = p.block("the condition of "+name, session)
		hasQuery := func(s sqltext.Statement) bool { return s.Index("SELECT") >= 0 || s.Index("TABLE") >= 0 }
		if slices.ContainsFunc(condition.Statements, hasQuery) {
			p.fail(condition.Line, `a condition cannot hold a query: give that a step of its own, with "into"`)
		}
	}
	step := p.block(name, session)
	step.If = condition
	for more := p.acceptWord("into", nameToken); more; more = p.accept(",") {
		step.Into = append(step.Into, p.expect(nameToken, "the name of a variable").text)
	}
	return step
}

func (p *parser) step() *Block {
	name := p.expect(nameToken, "the name of a step")
	step := p.steps[name.text]
	if step == nil {
		p.fail(name.line, "there is no step %s", name)
	}
	return step
}

func (p *parser) permutation() (moves Permutation) {
	for moves == nil || p.at(nameToken) && !p.atWord("invariant", blockToken) {
		move := Move{Step: p.step()}
		if p.accept("(") {
			for move.Markers == nil || p.accept(",") {
				move.Markers = append(move.Markers, p.marker(move.Step))
			}
			if !p.accept(")") {
				p.unexpected(`"," or ")"`)
			}
		}
		moves = append(moves, move)
	}
	return moves
}

// marker parses one marker of the step on.
func (p *parser) marker(on *Block) (m Marker) {
	if p.accept("*") {
		return m
	}
	line := p.tokens[0].line
	m.Step = p.step()
	if p.err == nil && m.Step.Session == on.Session {
		p.fail(line, "step %q cannot wait for %q, which is in its own session", on.Name, m.Step.Name)
	}
	if p.accept("notices") {
		count, err := strconv.Atoi(p.expect(numberToken, "a number of notices").text)
		if err != nil {
			p.fail(line, "the number of notices is too large")
		}
		m.Notices = count
	}
	return m
}
