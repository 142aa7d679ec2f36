package sqltext

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Problem is a fault in a script.
type Problem struct {
	Line          int    // from 1, within the script
	Name          string // of the variable, if the fault is in a ${x}
	Message, Hint string
}

// Error gives the line, the fault and what to do about it.
func (p Problem) Error() string {
	return fmt.Sprintf("line %d: %s: %s", p.Line, p.Message, p.Hint)
}

// Check is the save-time test of a script's ${x} uses. If the dialect is not known, a
// problem is one that holds in every dialect that can read the script.
// lookup says whether a name is visible and whether it is bound.
func Check(script string, d Dialect, lookup func(name string) (known, bound bool)) []Problem {
	found, unreadable := faults(script, cmp.Or(d, Postgres), lookup)
	if d == "" {
		inMySQL, unreadableInMySQL := faults(script, MySQL, lookup)
		switch {
		case unreadableInMySQL != nil:
		case unreadable != nil:
			found, unreadable = inMySQL, nil
		default:
			found = common(found, inMySQL)
		}
	}
	if unreadable != nil {
		return []Problem{*unreadable}
	}
	var problems []Problem
	lines := lineCounter{src: script}
	for _, f := range found {
		f.problem.Line = lines.at(f.offset)
		problems = append(problems, *f.problem)
	}
	return problems
}

func common(some, others []fault) []fault {
	confirmed := make(map[int]bool, len(others))
	for _, f := range others {
		confirmed[f.offset] = true
	}
	return slices.DeleteFunc(some, func(f fault) bool { return !confirmed[f.offset] })
}

type fault struct {
	offset  int
	problem *Problem
}

// faults returns the bad uses in one dialect, or why it cannot read the script.
func faults(script string, d Dialect, lookup func(string) (known, bound bool)) (found []fault, unreadable *Problem) {
	unreadable = eachStatement(script, d, func(tokens []token) {
		for _, u := range usesOf(script, tokens, d) {
			if u.name == dollarSign {
				continue
			}
			if problem := u.problem(lookup(u.name)); problem != nil {
				found = append(found, fault{u.start, problem})
			}
		}
	})
	return found, unreadable
}

func (u use) problem(known, bound bool) *Problem {
	written := "${" + u.name + "}"
	switch {
	case u.name == "":
		return &Problem{Message: `"${" is not followed by a name and "}"`, Hint: `write ${name} for a variable, or ${$}{ for the text "${"`}
	case !known:
		return &Problem{Name: u.name, Message: "unknown variable " + written, Hint: "declare it in vars, params or the outputs of an upstream node"}
	case bound && u.obstacle != nil:
		return &Problem{
			Name:    u.name,
			Message: fmt.Sprintf("%s is text, which is bound as a parameter, so it cannot be used %s", written, u.obstacle.place),
			Hint:    strings.ReplaceAll(u.obstacle.hint, "${x}", written),
		}
	}
	return nil
}
