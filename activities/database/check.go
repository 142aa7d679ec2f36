package database

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/activities/executor"
	"github.com/sluice/sluice/internal/vars"
)

// executeCheck writes no note: a check has no effect, so a lost one is just run again.
func executeCheck(ctx context.Context, a *attempt) (vars.Literals, error) {
	node := a.Node.Check
	s, err := a.open(ctx, node.Connection)
	if err != nil {
		return nil, err
	}
	defer s.close()
	statements, err := s.compileQuery("", node.Query, a.Vars)
	if err != nil {
		return nil, err
	}
	if err := s.begin(true); err != nil {
		return nil, err
	}
	var found result
	if err := s.runAll(statements, &found); err != nil {
		return nil, err
	}
	switch {
	case found.count == 0:
		return nil, fmt.Errorf("%w: the query gave no row", executor.ErrUnmet)
	case found.count > 1:
		return nil, fmt.Errorf("the query gave %s, but a check needs one: aggregate them, or add LIMIT 1", countRows(found.count))
	}
	seen, err := found.expect(node.Expect, a.Vars)
	if err != nil {
		return nil, err
	}
	s.logf("%s holds%s", node.Expect, seen)
	return found.outputs(a.Node.Outputs)
}

// expect evaluates a condition over the row and the variables that its columns
// do not hide. It returns the values that it saw, as " with n = 3".
func (r *result) expect(condition *vars.Condition, variables vars.Set) (seen string, err error) {
	values := vars.Set{}
	maps.Copy(values, variables)
	var shown []string
	hasNull := false
	for _, name := range condition.Names() {
		i, err := r.lookup(name)
		if err != nil {
			return "", err
		}
		if i >= 0 {
			values[name] = r.value(i)
		}
		value, known := values[name]
		if !known {
			return "", fmt.Errorf("expect uses %s, which is neither a column nor a variable with a value (%s)", name, r.explainColumns())
		}
		if i >= 0 && r.first[i] == nil {
			delete(values, name)
			hasNull, value.Text = true, "NULL"
		} else if value.Type == vars.Text {
			value.Text = fmt.Sprintf("%.100q", value.Text)
		}
		shown = append(shown, fmt.Sprintf("%s = %.110s", name, value.Text))
	}
	if shown != nil {
		seen = " with " + strings.Join(shown, ", ")
	}
	if err := r.alignTimes(condition.Names(), values); err != nil {
		return "", err
	}
	met, err := condition.Eval(values)
	switch {
	case err != nil && !hasNull:
		return "", fmt.Errorf("%w (%s)", err, r.explainColumns())
	case !met: // As in SQL, a comparison with NULL is not true: max() of no rows yet.
		return "", fmt.Errorf("%w: %.200s does not hold%s", executor.ErrUnmet, oneLine(condition.String()), seen)
	}
	return seen, nil
}

func (r *result) explainColumns() string {
	text := fmt.Sprintf("the query's columns are %.200s", columnNames(r.heading))
	if slices.ContainsFunc(r.heading, func(c column) bool { return c.class == classBool }) {
		text += "; a boolean is 1 or 0"
	}
	return text
}
