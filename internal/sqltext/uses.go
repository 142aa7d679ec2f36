package sqltext

import (
	"slices"
	"strings"
)

// dollarSign is the name in ${$}, which stands for "$" and so lets an author
// write a literal "${". The usual "$${" would collide with dollar quoting.
const dollarSign = "$"

// A use is one ${x} outside comments.
type use struct {
	name       string // "" if "${" is followed by something else
	start, end int
	quoting    quoting // of the string or name around it; zero outside one
	whole      token   // what a parameter would replace: the use, or the string that holds only it
	obstacle   *obstacle
}

// An obstacle is why a parameter cannot stand where a use is.
type obstacle struct{ place, hint string }

var (
	inString    = &obstacle{"inside a longer string", "join the parts in SQL, as in concat('%', ${x}, '%')"}
	inName      = &obstacle{"in a name", "build names from vars, numbers or dates; for a value write ${x} or '${x}'"}
	inDollar    = &obstacle{"in a dollar-quoted body", "store it first, as in select set_config('my.x', ${x}, false), and read current_setting('my.x') in the body"}
	inStatement = &obstacle{"in a statement that takes no parameters", "use it in a query, INSERT, UPDATE, DELETE or CALL, or use a var, number or date here"}
	inLiteral   = &obstacle{"in a typed literal", "cast it to its type, as in cast(${x} as date) or cast(${x} as interval)"}
)

// variableAt reads the "${" that starts s.
func variableAt(s string) (name string, length int) {
	if strings.HasPrefix(s, "${$}") {
		return dollarSign, len("${$}")
	}
	n := len("${")
	for n < len(s) && isWordByte(s[n]) {
		n++
	}
	if n == len(s) || s[n] != '}' {
		return "", n
	}
	return s[len("${"):n], n + 1
}

// usesOf returns the uses in the tokens of one statement of src, in order.
func usesOf(src string, tokens []token, d Dialect) []use {
	var uses []use
	place := position{tokens: tokens, dialect: d, queries: []bool{true}}
	for i, t := range tokens {
		place.advance(i)
		if !strings.Contains(t.text, "${") {
			continue
		}
		found := usesIn(t, d)
		if t.kind == kindDollar && (place.verb == "DO" || place.at(-1).key() == "AS") {
			found = usesInBody(src, t, d)
		}
		for _, u := range found {
			if u.obstacle == nil {
				u.obstacle = place.obstacle()
			}
			uses = append(uses, u)
		}
	}
	return uses
}

// usesIn returns the uses in one token, with the obstacles that its kind makes.
func usesIn(t token, d Dialect) []use {
	model, from, to := use{whole: t}, 0, len(t.text)
	switch t.kind {
	case kindVariable:
	case kindString, kindQuotedName:
		model.quoting = quotingOf(t.text, d)
		from, to = model.quoting.open, to-1
		if t.kind == kindQuotedName {
			model.obstacle = inName
		}
	case kindDollar:
		from = len(dollarTag(t.text))
		to -= from
		model.obstacle = inDollar
	default:
		return nil
	}
	var uses []use
	for i := from; i < to; i++ {
		if t.text[i] == '\\' && model.quoting.backslash {
			i++
		} else if strings.HasPrefix(t.text[i:to], "${") {
			u := model
			name, n := variableAt(t.text[i:to])
			u.name, u.start, u.end = name, t.start+i, t.start+i+n
			if u.obstacle == nil && n < to-from {
				u.obstacle = inString
			}
			uses = append(uses, u)
			i += n - 1
		}
	}
	return uses
}

// usesInBody reads a dollar-quoted routine as code, so that a value pasted
// into one of its strings is escaped for that string.
func usesInBody(src string, body token, d Dialect) []use {
	tag := len(dollarTag(body.text))
	var uses []use
	for _, t := range tokenize(src[:body.end()-tag], body.start+tag, d) {
		if t.kind == kindUnclosed {
			return usesIn(body, d) // the routine is in another language
		}
		for _, u := range usesIn(t, d) {
			u.obstacle = inDollar
			uses = append(uses, u)
		}
	}
	return uses
}

// position is a place in a statement, with what came before it.
type position struct {
	tokens  []token
	dialect Dialect
	index   int
	verb    string // the statement's first word
	created string // what a CREATE makes
	selects bool   // a SELECT has been seen
	queries []bool // for each open parenthesis: it holds a query, not a function's arguments
}

var (
	parameterVerbs = []string{"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE", "WITH", "VALUES", "TABLE", "CALL", "EXPLAIN", "DECLARE"}
	createOptions  = []string{"CREATE", "OR", "REPLACE", "GLOBAL", "LOCAL", "TEMP", "TEMPORARY", "UNLOGGED"}
	beforeName     = []string{".", "JOIN", "INTO", "TABLE", "UPDATE", "AS", "CALL"}
	literalTypes   = []string{
		"DATE", "TIME", "TIMETZ", "TIMESTAMP", "TIMESTAMPTZ", "JSON", "JSONB", "UUID", "NUMERIC", "DECIMAL", "SMALLINT", "INT", "INTEGER", "BIGINT",
		"REAL", "FLOAT", "PRECISION", "MONEY", "BOOL", "BOOLEAN", "TEXT", "VARCHAR", "BYTEA", "INET", "CIDR",
	}
)

func (p *position) advance(index int) {
	p.index = index
	t := p.at(0)
	word := t.key()
	if p.verb == "" && t.kind == kindWord {
		p.verb = word
	}
	if p.verb == "CREATE" && p.created == "" && !slices.Contains(createOptions, word) {
		p.created = word
	}
	switch last := len(p.queries) - 1; word {
	case "(":
		p.queries = append(p.queries, false)
	case ")":
		p.queries = p.queries[:max(last, 1)]
	case "SELECT", "DELETE", "UPDATE":
		p.queries[last] = true
		p.selects = p.selects || word == "SELECT"
	}
}

func (p *position) at(offset int) token {
	if i := p.index + offset; 0 <= i && i < len(p.tokens) {
		return p.tokens[i]
	}
	return token{}
}

// obstacle says why no parameter can replace the current token, if none can.
func (p *position) obstacle() *obstacle {
	switch {
	case p.isName():
		return inName
	case !p.takesParameters():
		return inStatement
	case p.isTypedLiteral():
		return inLiteral
	}
	return nil
}

func (p *position) takesParameters() bool {
	if p.verb == "SET" {
		return p.tokens[min(1, p.index)].text == "@" // MySQL's user variables
	}
	return slices.Contains(parameterVerbs, p.verb) || p.created == "TABLE" && p.selects
}

func (p *position) isName() bool {
	before, t, after := p.at(-1), p.at(0), p.at(1)
	joins := func(other token) bool {
		return (other.kind == kindWord || other.kind == kindVariable) && (other.end() == t.start || t.end() == other.start)
	}
	switch word := before.key(); {
	case t.kind == kindVariable && (p.index == 0 || joins(before) || joins(after)), after.text == ".":
		return true
	case word == "FROM": // but not IS DISTINCT FROM, or extract(year FROM ...)
		return p.at(-2).key() != "DISTINCT" && p.queries[len(p.queries)-1]
	case word == "BY": // alone it would sort by a constant, and say nothing
		return after.kind != kindSymbol || after.text == "," || after.text == ")"
	case word == "(":
		return p.at(-2).key() == "EXTRACT"
	case word == "@":
		return before.end() == t.start && p.dialect == MySQL
	default:
		return slices.Contains(beforeName, word)
	}
}

func (p *position) isTypedLiteral() bool {
	before := p.at(-1)
	word := before.key()
	if before.kind == kindWord && before.end() == p.at(0).start && (len(word) == 1 || word[0] == '_') {
		return true // x'..', n'..', _utf8'..'
	}
	if word == "ZONE" {
		return p.at(-3).key() != "AT"
	}
	return slices.Contains(literalTypes, word) || word == "INTERVAL" && p.dialect == Postgres
}
