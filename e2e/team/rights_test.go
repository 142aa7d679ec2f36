package team

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/e2e/harness"
)

// role is a kind of caller.
type role string

const (
	noToken      role = "no token"
	badToken     role = "a bad token"
	revoked      role = "an admin's revoked token"
	disabled     role = "a disabled admin"
	limited      role = "an admin's token that is limited to a trigger"
	stranger     role = "a stranger"
	removed      role = "a removed collaborator"
	collaborator role = "a collaborator"
	theOwner     role = "the owner"
	anAdmin      role = "an admin"
)

var (
	unknown      = []role{noToken, badToken, revoked, disabled}
	admins       = []role{anAdmin}
	ownerOnly    = []role{theOwner}
	ownerOrAdmin = []role{theOwner, anAdmin}
	operators    = []role{collaborator, theOwner, anAdmin}
	senders      = slices.Concat(operators, []role{limited})
	anyUser      = slices.Concat(operators, []role{stranger, removed})
	everyone     = slices.Concat(anyUser, unknown, []role{limited})
)

// rule says who may call a route.
type rule struct {
	route   string
	allowed []role
	// prepare makes whatever a call needs to succeed.
	prepare func(stage) call
}

// call fills in a route. Its key is the path's {name} or {id}.
type call struct {
	key         any
	query, body string
	// hidden says that users who may not touch it are not told that it exists.
	hidden bool
}

func (c call) refusalOf(who role) int {
	switch {
	case slices.Contains(unknown, who):
		return http.StatusUnauthorized
	case c.hidden && who != limited:
		return http.StatusNotFound
	default:
		return http.StatusForbidden
	}
}

func (c call) send(as *harness.User, route string) harness.Answer {
	key := fmt.Sprint(c.key)
	method, path, _ := strings.Cut(route, " ")
	return as.HTTP(method, strings.NewReplacer("{name}", key, "{id}", key, "{node}", "work", "{version}", "1").Replace(path)+c.query, c.body)
}

// routes returns the OpenAPI document's routes, with one for each value of {action}.
func routes(t *testing.T, u *harness.User) (all []string) {
	t.Helper()
	var document struct {
		Paths map[string]map[string]struct {
			Parameters []struct {
				Name   string
				Schema struct{ Enum []string }
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(u.HTTP("GET", "/openapi.json", "").Body), &document))
	for path, operations := range document.Paths {
		for method, operation := range operations {
			actions := []string{""}
			for _, parameter := range operation.Parameters {
				if parameter.Name == "action" && len(parameter.Schema.Enum) > 0 {
					actions = parameter.Schema.Enum
				}
			}
			for _, action := range actions {
				all = append(all, strings.ToUpper(method)+" "+strings.Replace(path, "{action}", action, 1))
			}
		}
	}
	require.NotEmpty(t, all)
	return all
}

func TestEveryRouteAdmitsExactlyTheCallersOfItsRule(t *testing.T) {
	t.Parallel()
	admin := harness.Shared(t)
	var ruled []string
	for _, r := range rules {
		ruled = append(ruled, r.route)
	}
	slices.Sort(ruled)
	assert.ElementsMatch(t, append(routes(t, admin), "GET /openapi.json"), slices.Compact(ruled), "each route (A) needs a row in rules (B)")

	cast := newCast(t, admin)
	for _, r := range rules {
		t.Run(r.route, func(t *testing.T) {
			s := stage{cast, t, r.allowed[0]}
			// The call that others are refused then succeeds, so their rights were all that was wrong with it.
			c := r.prepare(s)
			for _, who := range everyone {
				if !slices.Contains(r.allowed, who) {
					answer := c.send(s.as(who).User, r.route)
					assert.Equal(t, c.refusalOf(who), answer.Status, "%s got %s", who, answer.Body)
				}
			}
			for i, who := range r.allowed {
				if s.caller = who; i > 0 {
					c = r.prepare(s)
				}
				answer := c.send(s.as(who).User, r.route)
				assert.Equal(t, 2, answer.Status/100, "%s got %d %s", who, answer.Status, answer.Body)
			}
		})
	}
}

func TestOthersSeeOnlyAFlowsNameItsSlotsStatesAndItsLineage(t *testing.T) {
	t.Parallel()
	s, ctx := stage{cast: newCast(t, harness.Shared(t)), t: t}, t.Context()
	owner, private, table := s.as(theOwner), harness.Name("private"), "dw."+harness.Name("table")
	flow := s.flow(fmt.Sprintf("description: %[1]s\nnodes: {load: {trigger: {note: %[1]s}, writes: [%[2]s]}, work: {after: [load], trigger: {}}}", private, table))
	id := owner.AwaitNode(owner.Live(flow, pastDay).ID, "load", client.Running).ID
	owner.Send(flow+".load", pastDay, "SUCCESS")
	owner.AwaitNode(id, "work", client.Running)
	owner.Send(flow+".work", pastDay, "FAIL")
	owner.Await(id, client.Fail)
	owner.AwaitBackfill(must(owner.API.StartBackfill(ctx, flow, backfillOf(0)))(t).ID)
	must(owner.API.SetSecret(ctx, private, client.SecretRequest{Value: "a value"}))(t)
	must(owner.API.CreateToken(ctx, client.TokenRequest{Name: private}))(t)
	sees := func(who role, path, text string) bool {
		answer := s.as(who).HTTP("GET", "/api/v1/"+path, "")
		require.Equal(t, http.StatusOK, answer.Status, answer.Body)
		return strings.Contains(answer.Body, text)
	}

	for _, who := range []role{stranger, removed, collaborator, theOwner} {
		entitled := slices.Contains(operators, who)
		for _, list := range []string{"instances", "backfills", "events", "triggers", "alerts", "audit"} {
			assert.Equal(t, entitled, sees(who, list, flow), "%s lists %s", who, list)
		}
		for _, path := range []string{"flows?limit=1000", "flows/" + flow} {
			assert.True(t, sees(who, path, flow), "%s reads %s", who, path)
			assert.Equal(t, entitled, sees(who, path, private), "%s reads %s", who, path)
		}
		for _, list := range []string{"tokens", "secrets", "audit"} {
			assert.Equal(t, who == theOwner, sees(who, list, private), "%s lists %s", who, list)
		}
		for _, one := range []string{"count=1", "limit=1"} {
			assert.True(t, sees(who, "flows/"+flow+"/slots?from=2024-05-02&"+one, `"FAIL"`), who)
		}
		assert.True(t, sees(who, "datasets/"+table, flow), who)
	}
}
