package control

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/slot"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/vars"
)

const defaultLimit = 100

// pageOf fetches one page of rows, and shows each. A cursor is the last row's key.
func pageOf[K int64 | string, Row, Item any](
	p client.Paging, fetch func(store.Page[K]) ([]Row, error), show func(Row) (Item, K, error),
) (client.Page[Item], error) {
	page := client.Page[Item]{Items: []Item{}}
	limit := cmp.Or(p.Limit, defaultLimit)
	after, err := readCursor[K](p.Cursor)
	if err != nil {
		return page, fault.Invalid.Errorf("the cursor %.100q is not the next of a page of this list", p.Cursor)
	}
	rows, err := fetch(store.Page[K]{After: after, Limit: limit + 1})
	if err != nil {
		return page, err
	}
	for _, row := range rows[:min(len(rows), limit)] {
		item, key, err := show(row)
		if err != nil {
			return page, err
		}
		page.Items, after = append(page.Items, item), key
	}
	if len(rows) > limit {
		page.Next = cursorOf(after)
	}
	return page, nil
}

// pageOfAll cuts one page from a list that is worked out whole. A cursor is the number of items before it.
func pageOfAll[Item any](p client.Paging, all []Item) (client.Page[Item], error) {
	var passed int64
	return pageOf(p, func(page store.Page[int64]) ([]Item, error) {
		passed = min(max(page.After, 0), int64(len(all)))
		return all[passed:], nil
	}, func(item Item) (Item, int64, error) {
		passed++
		return item, passed, nil
	})
}

func cursorOf[K int64 | string](key K) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Append(nil, key))
}

func readCursor[K int64 | string](cursor string) (key K, err error) {
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || cursor == "" {
		return key, err
	}
	switch key := any(&key).(type) {
	case *int64:
		*key, err = strconv.ParseInt(string(text), 10, 64)
	case *string:
		if *key = string(text); vars.CleanText(*key) != *key {
			err = strconv.ErrSyntax
		}
	}
	return key, err
}

// asIs is the show of pageOf for rows that are items already.
func asIs[K int64 | string, Item any](key func(Item) K) func(Item) (Item, K, error) {
	return func(item Item) (Item, K, error) { return item, key(item), nil }
}

// oneOf reads a filter's value in any case. An empty one stays empty.
func oneOf[T ~string](what string, value T, known []T) (T, error) {
	if value == "" {
		return value, nil
	}
	if i := slices.IndexFunc(known, func(k T) bool { return strings.EqualFold(string(k), string(value)) }); i >= 0 {
		return known[i], nil
	}
	return "", fault.Invalid.Errorf("the %s %.40q is not one of %v", what, value, known)
}

// date reads a date that must be given.
func date(what string, text client.Text) (slot.Date, error) {
	d, err := slot.ParseDate(string(text))
	if err != nil {
		return d, fault.Invalid.Errorf("%s: %w", what, err)
	}
	return d, nil
}

// bizdateFilter reads a bizdate that may be left out.
func bizdateFilter(text string) (slot.Date, error) {
	if text == "" {
		return slot.Date{}, nil
	}
	return date("bizdate", client.Text(text))
}

// checkName refuses a name that a flow file could not refer to.
func checkName(what, name string) error {
	if flow.ValidName(name) {
		return nil
	}
	return fault.Invalid.Errorf("the %s name %.100q is not 1 to %d letters, digits, _ and -", what, name, flow.MaxNameLength)
}

// checkUnused refuses to delete something that a published flow relies on.
func checkUnused(db store.Session, use store.Use) error {
	flows, err := db.FlowsUsing(use)
	if err == nil && len(flows) > 0 {
		err = fault.Conflict.Errorf("%d published flows use it, such as %s: change or unpublish them first", len(flows), flows[0].Name)
	}
	return err
}
