package control

import (
	"context"
	"strings"
	"time"

	"github.com/sluice/sluice/activities/database"
	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/store"
)

// testTimeout bounds a test of a connection or a channel.
const testTimeout = 15 * time.Second

func (c Caller) connection(db store.Session, name string) (client.Connection, error) {
	connection, err := db.Connection(name, c.ID)
	return connection, missing(err, "there is no connection %q", name)
}

// Connections lists the connections by name.
func (s *Service) Connections(ctx context.Context, c Caller, p client.Paging) (client.Page[client.Connection], error) {
	return pageOf(p, func(p store.Page[string]) ([]client.Connection, error) { return s.db.Session(ctx).Connections(c.ID, p) },
		asIs(func(c client.Connection) string { return c.Name }))
}

// SetConnection creates or changes a connection. Passwords were given for one
// server, so pointing it at another clears them.
func (s *Service) SetConnection(ctx context.Context, c Caller, name string, req client.ConnectionRequest) (shown client.Connection, err error) {
	req.URL = strings.TrimSpace(req.URL)
	err = s.administer(ctx, c, "set", "connection "+name, func(db store.Session) error {
		if err := checkName("connection", name); err != nil {
			return err
		}
		address, err := database.ParseURL(req.URL)
		if err != nil {
			return fault.Invalid.Wrap(err)
		}
		if err := db.LockConnections([]string{name}); err != nil {
			return err
		}
		previous, err := c.connection(db, name)
		if err != nil && fault.KindOf(err) != fault.NotFound {
			return err
		}
		if was, err := database.ParseURL(previous.URL); err != nil || was.Host != address.Host || was.Dialect != address.Dialect {
			if err := db.DeleteCredentialsFor(name); err != nil {
				return err
			}
		}
		if err := db.SaveConnection(name, req); err != nil {
			return err
		}
		shown, err = c.connection(db, name)
		return err
	})
	return shown, err
}

// DeleteConnection deletes a connection that no published flow uses.
func (s *Service) DeleteConnection(ctx context.Context, c Caller, name string) error {
	return s.administer(ctx, c, "delete", "connection "+name, func(db store.Session) error {
		if err := checkUnused(db, store.UseOf(flow.ToConnection, name)); err != nil {
			return err
		}
		return missing(db.DeleteConnection(name), "there is no connection %q", name)
	})
}

// SetCredentials stores the caller's own login to a connection.
func (s *Service) SetCredentials(ctx context.Context, c Caller, name string, req client.Credentials) (shown client.Connection, err error) {
	if req.User == "" || strings.ContainsRune(req.User+req.Password, 0) {
		return shown, fault.Invalid.Errorf("credentials need a user, and neither it nor the password may hold a NUL")
	}
	err = s.audited(ctx, c, "set", "credentials for "+name, func(db store.Session) error {
		if err := db.LockConnections([]string{name}); err != nil {
			return err
		}
		if shown, err = c.connection(db, name); err != nil {
			return err
		}
		shown.User = req.User
		return s.vault.SetCredentials(db, name, c.ID, req)
	})
	return shown, err
}

// DeleteCredentials forgets the caller's login to a connection.
func (s *Service) DeleteCredentials(ctx context.Context, c Caller, name string) error {
	return s.audited(ctx, c, "delete", "credentials for "+name, func(db store.Session) error {
		return missing(db.DeleteCredentials(name, c.ID), "you have no credentials for a connection %q", name)
	})
}

// TestConnection logs in to a connection with the caller's credentials.
func (s *Service) TestConnection(ctx context.Context, c Caller, name string) (client.ConnectionTest, error) {
	db := s.db.Session(ctx)
	if _, err := c.connection(db, name); err != nil {
		return client.ConnectionTest{}, err
	}
	login, err := s.vault.Database(db, name, c.ID, c.Name)
	if err != nil {
		return client.ConnectionTest{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	server, err := database.Ping(ctx, login)
	return client.ConnectionTest{User: login.User, Server: server}, fault.Invalid.Wrap(err)
}
