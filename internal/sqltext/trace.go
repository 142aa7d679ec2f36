package sqltext

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/vars"
)

const (
	// Wildcard stands in a table's name for a variable that differs from run to run.
	Wildcard = "*"
	// varying is pasted on both sides of such a variable's name, so that within a session orders_${dt}
	// and orders_${last_week} stay two tables. It is a private-use letter, so it joins the word around it.
	varying = "\uE000"

	defaultSchema   = "public"
	temporarySchema = "pg_temp"
)

var systemSchemas = []string{"pg_catalog", "information_schema", "performance_schema", temporarySchema}

var pastedVariable = regexp.MustCompile(varying + `\w+` + varying)

// wild puts a wildcard for each variable in a name.
func wild(name string) string { return pastedVariable.ReplaceAllString(name, Wildcard) }

// Table is a table or a view, spelled as its database spells it.
type Table struct{ Schema, Name string }

// Tracer follows the statements of one session, and gathers the tables that they read and write.
type Tracer struct {
	origin Origin
	schema string // of unqualified names

	reads, writes map[Table]bool
	temporary     map[Table]bool
	created       map[Table]bool  // by the session, so that dropping it leaves no trace
	renamed       map[Table]Table // what a table was called before the session

	doubt error // the first thing in the present statement that was not understood
}

// NewTracer returns a tracer that has seen no statement.
func NewTracer(o Origin) *Tracer {
	t := &Tracer{
		origin: o, reads: map[Table]bool{}, writes: map[Table]bool{},
		temporary: map[Table]bool{}, created: map[Table]bool{}, renamed: map[Table]Table{},
	}
	t.resetSchema()
	return t
}

// Script follows a script. It returns a problem for each statement of which some tables may be missing.
func (t *Tracer) Script(script string) (problems []Problem) {
	statements, err := Split(script, t.origin.Dialect)
	if problem, ok := errors.AsType[Problem](err); ok {
		return []Problem{problem}
	}
	for _, s := range statements {
		problems = append(problems, t.follow(s, t.statement)...)
	}
	return problems
}

// Load notes that rows are loaded into the table with this name.
func (t *Tracer) Load(name string) []Problem {
	return t.follow(Statement{Text: name, Line: 1}, func(p *phrase) { t.write(t.table(p)) })
}

// Reads returns the tables that have been read, in order of name.
func (t *Tracer) Reads() []Table {
	reads := maps.Clone(t.reads)
	for _, was := range t.renamed {
		reads[was] = true
	}
	return datasets(reads)
}

// Writes returns the tables that have been written, in order of name.
func (t *Tracer) Writes() []Table { return datasets(t.writes) }

func datasets(tables map[Table]bool) []Table {
	named := map[Table]bool{}
	for t := range tables {
		named[Table{wild(t.Schema), wild(t.Name)}] = true
	}
	sorted := slices.SortedFunc(maps.Keys(named), func(a, b Table) int {
		return cmp.Or(strings.Compare(a.Schema, b.Schema), strings.Compare(a.Name, b.Name))
	})
	return slices.DeleteFunc(sorted, func(t Table) bool {
		return t == Table{} || slices.Contains(systemSchemas, strings.ToLower(t.Schema))
	})
}

func (t *Tracer) follow(s Statement, read func(*phrase)) []Problem {
	p, err := t.expand(s.Text)
	if t.doubt = err; err == nil {
		read(&p)
	}
	if t.doubt == nil {
		return nil
	}
	firstLine := s.Text[:lineLength(s.Text)]
	return []Problem{{
		Line:    s.Line,
		Message: fmt.Sprintf("cannot tell which tables %.40q uses, as %v", firstLine, t.doubt),
		Hint:    "it still runs; name its tables in the node's reads and writes",
	}}
}

// expand pastes a statement's variables, as a run would.
func (t *Tracer) expand(statement string) (phrase, error) {
	d, values := t.origin.Dialect, vars.Set{}
	for _, u := range usesOf(statement, tokenize(statement, 0, d), d) {
		value, constant := t.origin.Constant(u.name)
		if !constant {
			value = vars.Value{Text: varying + u.name + varying}
		}
		values[u.name] = value
	}
	text, _, err := Bind(statement, d, values)
	if err != nil {
		return nil, err
	}
	return phraseOf(tokenize(text, 0, d))
}

func (t *Tracer) doubtf(format string, args ...any) {
	if t.doubt == nil {
		t.doubt = fmt.Errorf(format, args...)
	}
}

// name takes the name of a table, which must come next.
func (t *Tracer) name(p *phrase) Name {
	switch next := p.at(0); {
	case p.done():
		t.doubtf("it ends where a table should be named")
	case !next.isName() || slices.Contains(neverTables, next.word):
		t.doubtf("it has %.20q where a table should be named", next.text)
	default:
		return p.name(t.origin.Dialect)
	}
	return nil
}

// table takes the name of a table. The zero table stands for one that is unknown, or no dataset.
func (t *Tracer) table(p *phrase) Table { return t.resolve(t.name(p)) }

func (t *Tracer) resolve(name Name) Table {
	if name == nil {
		return Table{}
	}
	table := Table{t.schema, name[len(name)-1]}
	switch inSession := (Table{temporarySchema, table.Name}); {
	case len(name) > 1:
		table.Schema = name[len(name)-2]
	case t.temporary[inSession]:
		return inSession
	case t.origin.Dialect == Postgres && strings.HasPrefix(table.Name, "pg_"):
		return Table{}
	}
	switch {
	case table.Schema == "":
		t.doubtf("nothing says which schema the table %.64q is in", wild(table.Name))
	case strings.Trim(wild(table.Name), Wildcard) == "":
		t.doubtf("a table's name is known only when it runs")
	default:
		return table
	}
	return Table{}
}

func (t *Tracer) read(table Table) {
	if !t.temporary[table] {
		t.reads[table] = true
	}
}

func (t *Tracer) write(table Table) {
	if !t.temporary[table] {
		t.writes[table] = true
	}
}

// create notes a new table. Call it after its query has been read, which cannot refer to it.
func (t *Tracer) create(name Name, temporary bool) {
	if name == nil {
		return
	}
	switch {
	case t.origin.Dialect == Postgres && (temporary || name[0] == temporarySchema):
		t.temporary[t.resolve(Name{temporarySchema, name[len(name)-1]})] = true
	case temporary:
		t.temporary[t.resolve(name)] = true
	default:
		t.arise(t.resolve(name))
	}
}

// ensure notes a table that is made, empty, only if it is missing. That is no write, or a
// reader that guards itself so would pass for the table's writer, and make it look fresh.
func (t *Tracer) ensure(name Name) {
	table := t.resolve(name)
	written := t.writes[table]
	if t.create(name, false); !written {
		delete(t.writes, table)
	}
}

func (t *Tracer) arise(table Table) {
	t.write(table)
	// A table that was used before it was made anew is no scratch table.
	t.created[table] = !t.reads[table]
}

// drop forgets a scratch table, which the session both made and removed.
func (t *Tracer) drop(table Table) {
	if t.temporary[table] {
		delete(t.temporary, table)
		return
	}
	if t.created[table] {
		delete(t.reads, table)
		delete(t.writes, table)
	}
	delete(t.created, table)
	delete(t.renamed, table)
}

// rename counts as writing the new name from the old one.
func (t *Tracer) rename(from, to Table) {
	was, renamed := t.renamed[from]
	temporary, scratch := t.temporary[from], t.created[from]
	t.drop(from)
	if temporary {
		t.temporary[to] = true
		return
	}
	t.arise(to)
	if renamed {
		t.renamed[to] = was
	} else if !scratch {
		t.renamed[to] = from
	}
}

func (t *Tracer) resetSchema() {
	if t.origin.Dialect == MySQL {
		t.schema = t.origin.Schema
		return
	}
	path, _ := phraseOf(tokenize(cmp.Or(t.origin.Schema, defaultSchema), 0, Postgres)) // a broken path names no schema
	t.searchPath(&path)
}

// searchPath takes the first schema that can hold users' tables. Only the database knows which of several has a table.
func (t *Tracer) searchPath(p *phrase) {
	for t.schema = ""; t.schema == "" && !p.done(); {
		next := p.take()
		if next.kind == kindString {
			next.kind = kindQuotedName
		}
		if schema := next.identifier(Postgres); next.isName() && schema != "$user" && !slices.Contains(systemSchemas, schema) {
			t.schema = schema
		}
	}
}
