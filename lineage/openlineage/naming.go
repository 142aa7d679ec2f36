package openlineage

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/sqltext"
)

// Dataset is a table, a file or a stream, as OpenLineage names it.
type Dataset struct {
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Facets    DatasetFacets `json:"facets,omitzero"`
}

// DatasetFacets is what an event says about a dataset.
type DatasetFacets struct {
	Symlinks Symlinks `json:"symlinks,omitzero"`
}

// Symlinks holds a dataset's other names. Spark names a table by its files, and gives the table's name here.
type Symlinks struct {
	Identifiers []Symlink `json:"identifiers"`
}

// Symlink is another name of a dataset.
type Symlink struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Type      string `json:"type"`
}

// tableSchemes are those of the namespaces whose datasets are tables. Elsewhere, orders.csv would pass for one.
var tableSchemes = []string{
	"awsathena", "azurekusto", "cassandra", "clickhouse", "crate", "databricks", "db2", "duckdb", "fabric-warehouse", "hive", "mariadb",
	"milvus", "mssql", "mysql", "oceanbase", "oracle", "postgres", "postgresql", "presto", "redshift", "snowflake", "spanner",
	"sqlserver", "teradata", "trino", "unitycatalog",
}

const part = `(?:"(?:[^"]|"")+"|` + "`(?:[^`]|``)+`|[^.\"`/\\\\]+)"

var (
	dottedName = regexp.MustCompile(`^(?:` + part + `\.)*(` + part + `)\.(` + part + `)$`)
	glueName   = regexp.MustCompile(`^table/([^/]+)/([^/]+)$`)
)

// Tables returns the canonical names of those datasets that are tables.
func Tables(datasets []Dataset) []string {
	var names []string
	for _, d := range datasets {
		if table, ok := d.table(); ok {
			names = append(names, table.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (d Dataset) table() (flow.Dataset, bool) {
	for _, link := range d.Facets.Symlinks.Identifiers {
		if table, ok := tableOf(link.Namespace, link.Name); ok && strings.EqualFold(link.Type, "table") {
			return table, true
		}
	}
	if !holdsTables(d.Namespace) {
		return flow.Dataset{}, false
	}
	return tableOf(d.Namespace, d.Name)
}

func holdsTables(namespace string) bool {
	if scheme, _, isURL := strings.Cut(namespace, ":/"); isURL {
		return slices.Contains(tableSchemes, strings.ToLower(scheme))
	}
	return namespace != "file" && namespace != "pubsub"
}

// tableOf keeps the last two parts of a name: the catalog knows no databases above schemas.
func tableOf(namespace, name string) (flow.Dataset, bool) {
	if strings.HasPrefix(namespace, "arn:aws:glue:") {
		name = glueName.ReplaceAllString(name, "$1.$2")
	} else if strings.HasPrefix(namespace, "azurekusto:/") {
		name = strings.Replace(name, "/", ".", 1)
	}
	parts := dottedName.FindStringSubmatch(name)
	if parts == nil || strings.ContainsRune(name, 0) {
		return flow.Dataset{}, false
	}
	var origin sqltext.Origin
	if strings.HasPrefix(namespace, "mysql:/") || strings.HasPrefix(namespace, "mariadb:/") {
		origin.Dialect = sqltext.MySQL
	}
	table, err := flow.ParseDataset(parts[1]+"."+parts[2], sqltext.Origins{"": origin})
	return table, err == nil && table.Connection == ""
}

// Source is where tables are.
type Source struct {
	Namespace string
	// Database is the level above schemas, where there is one.
	Database string
}

// Postgres returns the source for a database of the server at host:port.
func Postgres(host, database string) Source { return Source{"postgres://" + host, database} }

// MySQL returns the source for the server at host:port. Its databases are the schemas.
func MySQL(host string) Source { return Source{Namespace: "mysql://" + host} }

// Dataset names one of the source's tables.
func (s Source) Dataset(table flow.Dataset) Dataset {
	name := table.Schema + "." + table.Table
	if s.Database != "" {
		name = s.Database + "." + name
	}
	return Dataset{Namespace: s.Namespace, Name: name}
}
