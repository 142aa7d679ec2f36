package flow

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/sqltext"
)

// Dataset is a table, as lineage names it. Connection is empty unless the
// dataset is tied to one.
type Dataset struct{ Connection, Schema, Table string }

const (
	bareIdentifier = `[\pL\pM\pN_$-]+`
	identifier     = `(` + bareIdentifier + `|"(?:[^"]|"")+"|` + "`(?:[^`]|``)+`)"
)

var (
	datasetPattern = regexp.MustCompile("^(?:([^:\"`\\s]+):)?" + identifier + `\.` + identifier + `$`)
	barePattern    = regexp.MustCompile(`^` + bareIdentifier + `$`)
)

// ParseDataset reads schema.table or connection:schema.table. Schema and table fold to
// lower case, unless they are in double quotes or backticks or the connection is to MySQL.
func ParseDataset(s string, origins sqltext.Origins) (Dataset, error) {
	parts := datasetPattern.FindStringSubmatch(strings.TrimSpace(s))
	if parts == nil {
		return Dataset{}, fmt.Errorf("the dataset %.80q is not schema.table or connection:schema.table", s)
	}
	dialect := origins[parts[1]].Dialect
	return Dataset{Connection: parts[1], Schema: readIdentifier(parts[2], dialect), Table: readIdentifier(parts[3], dialect)}, nil
}

// String is the canonical name: it quotes only the parts that need it, and
// ParseDataset reads it back.
func (d Dataset) String() string {
	name := quoteIdentifier(d.Schema) + "." + quoteIdentifier(d.Table)
	if d.Connection == "" {
		return name
	}
	return d.Connection + ":" + name
}

func readIdentifier(s string, dialect sqltext.Dialect) string {
	if quote := s[:1]; quote == `"` || quote == "`" {
		return strings.ReplaceAll(s[1:len(s)-1], quote+quote, quote)
	}
	if dialect == sqltext.MySQL {
		return s
	}
	return strings.ToLower(s)
}

func quoteIdentifier(s string) string {
	if barePattern.MatchString(s) && s == strings.ToLower(s) {
		return s
	}
	return `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
}
