package sqltext

import (
	"slices"
	"strings"
)

var (
	// neverTables is reserved in both dialects, and shows that a name is missing.
	neverTables = []string{"SELECT", "FROM", "WHERE", "JOIN", "ON", "GROUP", "ORDER", "LIMIT", "UNION", "AS", "INTO", "TABLE", "USING"}
	// afterSources ends a list of tables.
	afterSources = []string{"WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "UNION", "INTERSECT", "EXCEPT", "INTO", "SET", "RETURNING", "SELECT"}
	// afterTable may follow a table, and is no alias.
	afterTable = slices.Concat(afterSources, []string{
		"JOIN", "STRAIGHT_JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "FULL", "NATURAL", "ON", "USING", "USE", "FORCE", "IGNORE", "FOR",
	})
	// beforeLabel is followed by a column or a label, even if that is spelled like a keyword.
	beforeLabel = []string{".", "@", "AS"}
	queryVerbs  = []string{"SELECT", "WITH", "VALUES", "TABLE"}
	noTables    = map[Dialect][]string{
		MySQL:    {"DUAL"},
		Postgres: {"CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP", "CURRENT_USER", "SESSION_USER", "USER"},
	}
)

// ctes is the names that WITH clauses have defined, innermost first.
type ctes struct {
	names map[string]bool
	outer *ctes
	depth int
}

func (c *ctes) has(name string) bool { return c != nil && (c.names[name] || c.outer.has(name)) }

func (t *Tracer) cteName(name string) string {
	if t.origin.Dialect == MySQL {
		return strings.ToLower(name)
	}
	return name
}

// atWith tells a WITH clause from WITH ROLLUP, WITH TIME ZONE and the like.
func (p *phrase) atWith() bool {
	return p.starts("WITH", "RECURSIVE") ||
		p.starts("WITH") && p.at(1).isName() && (p.at(2).word == "AS" || p.at(2).word == "(" && p.at(3).word == "AS")
}

// with takes a WITH clause, if one comes next, and returns the names in force after it.
func (t *Tracer) with(p *phrase, outer *ctes) *ctes {
	if !p.atWith() {
		return outer
	}
	p.take()
	scope, recursive := &ctes{names: map[string]bool{}, outer: outer}, p.accept("RECURSIVE")
	if outer != nil {
		scope.depth = outer.depth + 1
	}
	if scope.depth > maxNesting {
		t.doubtf("its WITH clauses are nested more than %d deep", maxNesting)
		*p = nil
		return outer
	}
	var bodies []phrase
	for more := true; more; more = p.accept(",") {
		name := t.cteName(p.take().identifier(t.origin.Dialect))
		p.accept("(")
		p.skip("AS", "NOT", "MATERIALIZED")
		if !p.starts("(") {
			t.doubtf("the WITH query %.64q has no body", name)
			break
		}
		if body := p.take().inner; recursive {
			bodies = append(bodies, body)
		} else {
			t.query(&body, scope) // its own name still means the table
		}
		scope.names[name] = true
		p.skipSearchAndCycle()
	}
	for _, body := range bodies {
		t.query(&body, scope)
	}
	return scope
}

// skipSearchAndCycle takes the options of a recursive query, whose commas do not start another.
func (p *phrase) skipSearchAndCycle() {
	for p.atAny("SEARCH", "CYCLE") {
		last := "USING"
		if p.starts("SEARCH") {
			last = "SET"
		}
		if p.until(last); p.take().word == last {
			p.take()
		}
	}
}

// query reads a query, or a statement that changes rows.
func (t *Tracer) query(p *phrase, scope *ctes) {
	scope = t.with(p, scope)
	switch {
	case p.accept("INSERT"), p.accept("REPLACE"):
		p.skip("LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY", "IGNORE", "INTO")
		t.write(t.table(p))
	case p.accept("UPDATE"):
		t.update(p, scope)
	case p.accept("DELETE"):
		t.delete(p, scope)
	case p.accept("MERGE", "INTO"):
		p.accept("ONLY")
		t.write(t.table(p))
		p.until("USING")
		p.take()
		t.readAll(t.sources(p, scope))
	case p.starts("WITH") || !p.atAny(queryVerbs...) && !p.starts("("):
		t.doubtf("it has %.20q where a query should begin", p.at(0).text)
	}
	t.clauses(p, scope, false)
}

// clauses reads the rest of a query, or an expression. FROM names tables only
// in a query: not in extract(year from x) or substring(s from 2).
func (t *Tracer) clauses(p *phrase, scope *ctes, inQuery bool) {
	var into Name
	var temporary bool
	for !p.done() {
		switch {
		case p.atWith():
			scope = t.with(p, scope)
		case p.accept("SELECT"):
			inQuery = true
		case p.accept("TABLE"), inQuery && p.accept("FROM"):
			t.readAll(t.sources(p, scope))
		case inQuery && t.origin.Dialect == Postgres && p.accept("INTO"):
			temporary = p.tableOptions()
			p.accept("TABLE")
			into = t.name(p)
		default:
			t.pass(p, scope)
		}
	}
	t.create(into, temporary)
}

// pass takes a term that names no table, though a subquery in it may.
func (t *Tracer) pass(p *phrase, scope *ctes) {
	switch next := p.take(); {
	case next.word == "(":
		t.clauses(&next.inner, scope, false)
	case next.word == "DISTINCT":
		p.accept("FROM")
	case next.word == "FOR" && p.atAny("JOIN", "ORDER", "GROUP"), // an index hint
		slices.Contains(beforeLabel, next.word) && p.at(0).kind == kindWord:
		p.take()
	}
}

// A source is one item of a FROM list. Its table is zero if it is a subquery, a function or a WITH query.
type source struct {
	table Table
	alias string
}

func (t *Tracer) readAll(sources []source) {
	for _, s := range sources {
		t.read(s.table)
	}
}

// sources takes a list of tables and joins.
func (t *Tracer) sources(p *phrase, scope *ctes) []source {
	found := t.source(p, scope)
	for !p.done() && !p.endsSources() {
		if p.accept(",") || p.accept("JOIN") || p.accept("STRAIGHT_JOIN") {
			found = append(found, t.source(p, scope)...)
		} else {
			t.pass(p, scope)
		}
	}
	return found
}

func (p *phrase) endsSources() bool {
	return p.atAny(afterSources...) ||
		p.starts("WINDOW") && p.at(2).word == "AS" ||
		p.starts("FOR") && slices.Contains([]string{"UPDATE", "SHARE", "NO", "KEY"}, p.at(1).word) ||
		p.starts("ON", "CONFLICT") || p.starts("ON", "DUPLICATE", "KEY") ||
		p.starts("WHEN", "MATCHED") || p.starts("WHEN", "NOT", "MATCHED")
}

func (t *Tracer) source(p *phrase, scope *ctes) []source {
	p.skip("LATERAL", "ONLY")
	if p.starts("(") {
		var joined []source
		inner := p.take().inner
		if !inner.atAny(queryVerbs...) {
			joined = t.sources(&inner, scope)
		}
		t.clauses(&inner, scope, false)
		return joined
	}
	if p.accept("ROWS", "FROM") || p.atAny(noTables[t.origin.Dialect]...) && p.at(1).word != "." {
		return nil
	}
	name := t.name(p)
	if name == nil || p.starts("(") { // a function
		return nil
	}
	s := source{alias: name[len(name)-1]}
	if len(name) > 1 || !scope.has(t.cteName(s.alias)) {
		s.table = t.resolve(name)
	}
	p.accept("PARTITION", "(")
	if p.accept("AS") || p.at(0).isName() && !p.atAny(afterTable...) && !p.endsSources() {
		s.alias = p.take().identifier(t.origin.Dialect)
	}
	return []source{s}
}

func (t *Tracer) update(p *phrase, scope *ctes) {
	p.skip("LOW_PRIORITY", "IGNORE")
	if t.origin.Dialect == Postgres {
		p.accept("ONLY")
		table := t.table(p)
		t.modify(table, *p)
		t.clauses(p, scope, true)
		return
	}
	sources := t.sources(p, scope)
	if !p.accept("SET") {
		t.doubtf("it has no SET")
	}
	var targets []Name
	for assignments := *p; !assignments.done(); {
		if column := assignments.name(MySQL); len(column) > 1 {
			targets = append(targets, column[:len(column)-1])
		} else if len(sources) > 0 {
			targets = append(targets, Name{sources[0].alias})
			if len(column) == 1 && len(sources) > 1 {
				t.doubtf("it joins tables and sets the column %.64q without naming its table", column[0])
			}
		}
		if assignments.until(",", "WHERE", "ORDER"); !assignments.accept(",") {
			break
		}
	}
	t.change(sources, targets)
}

func (t *Tracer) delete(p *phrase, scope *ctes) {
	p.skip("LOW_PRIORITY", "QUICK", "IGNORE")
	from := p.accept("FROM")
	p.accept("ONLY")
	list := p.until("FROM", "USING", "WHERE", "RETURNING", "ORDER")
	joins := p.accept("USING") || !from && p.accept("FROM")
	if t.origin.Dialect == Postgres || !joins {
		t.modify(t.table(&list), *p)
		if joins {
			t.readAll(t.sources(p, scope))
		}
		return
	}
	var targets []Name
	for more := true; more; more = list.accept(",") {
		targets = append(targets, t.name(&list))
		list.accept(".", "*")
	}
	t.change(t.sources(p, scope), targets)
}

// modify writes the table of an UPDATE or a DELETE. If the rest of that returns the rows, it reads it too.
func (t *Tracer) modify(table Table, rest phrase) {
	t.write(table)
	if rest.until("RETURNING"); !rest.done() {
		t.read(table)
	}
}

// change writes those of a MySQL statement's sources that it names as targets, and reads the others.
func (t *Tracer) change(sources []source, targets []Name) {
	aliases, tables := map[string]bool{}, map[Table]bool{}
	for _, name := range targets {
		if len(name) == 1 {
			aliases[strings.ToLower(name[0])] = true
		} else {
			tables[t.resolve(name)] = true
		}
	}
	changed := false
	for _, s := range sources {
		if aliases[strings.ToLower(s.alias)] || tables[s.table] {
			t.write(s.table)
			changed = true
		} else {
			t.read(s.table)
		}
	}
	if !changed {
		t.doubtf("it changes none of the tables that it lists")
	}
}
