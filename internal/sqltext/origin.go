package sqltext

import (
	"net/url"
	"strings"

	"github.com/sluice/sluice/internal/vars"
)

// Origin is how a session with a database begins.
type Origin struct {
	Dialect Dialect
	// Schema is PostgreSQL's search_path, or MySQL's database. It may be empty.
	Schema string
	// Constant gives the value of a variable that is the same in every run.
	Constant func(name string) (vars.Value, bool)
}

// Origins has the origin of each connection that is known, by name.
type Origins map[string]Origin

// OriginAt returns how sessions begin on the connection with this URL.
func OriginAt(address *url.URL) Origin {
	if address.Scheme == "mysql" || address.Scheme == "mariadb" {
		return Origin{Dialect: MySQL, Schema: strings.TrimPrefix(address.Path, "/")}
	}
	return Origin{Dialect: Postgres, Schema: address.Query().Get("search_path")}
}
