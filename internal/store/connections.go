package store

import (
	"fmt"
	"net/url"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/sqltext"
)

// SaveConnection creates or changes a connection.
func (s Session) SaveConnection(name string, c client.ConnectionRequest) error {
	return s.exec(`insert into connections (name, url, max_nodes) values ($1, $2, $3)
		on conflict (name) do update set url = $2, max_nodes = $3`, name, c.URL, c.MaxNodes)
}

// DeleteConnection deletes a connection and all credentials for it.
func (s Session) DeleteConnection(name string) error {
	return s.execOne(`delete from connections where name = $1`, name)
}

const selectConnection = `select c.name, c.url, c.max_nodes,
	coalesce((select login from credentials where connection = c.name and user_id = viewer.id), '') as "user" from connections c`

// Connection returns a connection, as a user sees it.
func (s Session) Connection(name string, userID int64) (client.Connection, error) {
	return s.one[client.Connection](selectConnection+`, (select $2::bigint as id) viewer where c.name = $1`, name, userID)
}

// Connections lists the connections by name, as a user sees them.
func (s Session) Connections(userID int64, p Page[string]) ([]client.Connection, error) {
	return s.byName[client.Connection](selectConnection+`, users viewer`, new(filter).and(true, `viewer.id = ?`, userID), `c.name`, p)
}

// Origins returns how sessions begin on each connection.
func (s Session) Origins() (sqltext.Origins, error) {
	connections, err := s.many[client.Connection](`select name, url from connections order by name`)
	origins := make(sqltext.Origins, len(connections))
	for _, c := range connections {
		address, err := url.Parse(c.URL)
		if err != nil {
			return nil, fmt.Errorf("read the URL of connection %s: %w", c.Name, err)
		}
		origins[c.Name] = sqltext.OriginAt(address)
	}
	return origins, err
}

// Room says how many more nodes may use a connection that has a cap.
type Room struct {
	Name     string
	MaxNodes int
	Free     int
}

// Rooms returns the room on those of the named connections that have a cap, by name.
func (s Session) Rooms(names []string) ([]Room, error) {
	return s.many[Room](`select name, max_nodes, max_nodes - (select count(*) from leases where c.name = any(connections)) as free
		from connections c where name = any($1) and max_nodes > 0 order by name`, Names(names))
}
