package lineage

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/sqltext"
	"github.com/sluice/sluice/internal/store"
)

// maxKey is how many bytes the names of one use may have together: they must fit an index entry.
const maxKey = 2000

var (
	dateInName = regexp.MustCompile(`(^|\D)(?:19|20)\d\d[-_]?(?:0[1-9]|1[0-2])[-_]?(?:0[1-9]|[12]\d|3[01])(?:[-_]?[0-2]\d)?(\D|$)`)
	wildcards  = regexp.MustCompile(`\*(?:[-_]?\*)+`)
)

// accessTo spells a dataset as the catalog does. A table per day is one
// dataset, whether its date is a variable or is written out: orders_${dt},
// orders_${y}_${m}_${d} and orders_20270101 are all orders_*.
func accessTo(d flow.Dataset, writes bool) store.Access {
	undated := func(name string) string {
		return wildcards.ReplaceAllString(dateInName.ReplaceAllString(name, "${1}"+sqltext.Wildcard+"${2}"), sqltext.Wildcard)
	}
	table := flow.Dataset{Schema: undated(d.Schema), Table: undated(d.Table)}
	return store.Access{Dataset: table.String(), Connection: d.Connection, Writes: writes}
}

// naming knows which of a deployment's databases keep the case of a table's name.
type naming struct{ origins sqltext.Origins }

func readNaming(s store.Session) (naming, error) {
	origins, err := s.Origins()
	return naming{origins}, err
}

// ask reads the name of a dataset that somebody asks about.
func ask(s store.Session, name string) (store.Access, naming, error) {
	n, err := readNaming(s)
	if err != nil {
		return store.Access{}, n, err
	}
	dataset, err := flow.ParseDataset(name, n.origins)
	return accessTo(dataset, false), n, fault.Invalid.Wrap(err)
}

// nameOf is schema.table, or connection:schema.table.
func nameOf(a store.Access) string {
	if a.Connection == "" {
		return a.Dataset
	}
	return a.Connection + ":" + a.Dataset
}

// meets reports whether two accesses may be to one table. A dataset that is tied to no connection is that table on any.
func (n naming) meets(a, b store.Access) bool {
	if a.Connection != "" && b.Connection != "" && a.Connection != b.Connection {
		return false
	}
	return a.Dataset == b.Dataset || (lostCase(a) && n.keepsCase(b) || lostCase(b) && n.keepsCase(a)) && a.Folded() == b.Folded()
}

// lostCase reports whether a name was folded with no database to say that it should be.
func lostCase(a store.Access) bool {
	return a.Connection == "" && !a.Reported && a.Dataset == strings.ToLower(a.Dataset)
}

// keepsCase reports whether a table may have its capitals without anyone's quoting them.
func (n naming) keepsCase(a store.Access) bool {
	return a.Reported || n.origins[a.Connection].Dialect == sqltext.MySQL
}

func fits(names ...string) bool {
	key := strings.Join(names, "")
	return len(key) <= maxKey && !strings.ContainsRune(key, 0)
}

// foldedNames lists the names by which the catalog is searched for some tables.
func foldedNames(tables []store.Access) []string {
	return slices.Collect(maps.Keys(groupBy(tables, store.Access.Folded)))
}

func groupBy[T any, K comparable](items []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}
