package database

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/sqltext"
)

var (
	postgresClasses = map[uint32]class{
		pgtype.BoolOID: classBool, pgtype.ByteaOID: classBytes, pgtype.BitOID: classBits, pgtype.VarbitOID: classBits,
		pgtype.Int2OID: classInteger, pgtype.Int4OID: classInteger, pgtype.Int8OID: classInteger, pgtype.OIDOID: classInteger,
		pgtype.NumericOID: classDecimal, pgtype.Float4OID: classFloat32, pgtype.Float8OID: classFloat64,
		pgtype.DateOID: classDate, pgtype.TimestampOID: classTimestamp, pgtype.TimestamptzOID: classInstant,
		pgtype.TimeOID: classTime, pgtype.TimetzOID: classTime, pgtype.IntervalOID: classTime,
	}
	// postgresElements has the arrays whose elements the server would round.
	postgresElements = map[uint32]uint32{
		pgtype.NumericArrayOID: pgtype.NumericOID, pgtype.Float4ArrayOID: pgtype.Float4OID, pgtype.Float8ArrayOID: pgtype.Float8OID,
		pgtype.DateArrayOID: pgtype.DateOID, pgtype.TimeArrayOID: pgtype.TimeOID,
		pgtype.TimestampArrayOID: pgtype.TimestampOID, pgtype.TimestamptzArrayOID: pgtype.TimestamptzOID,
	}
)

const (
	moneyOID       = 790
	modifierHeader = 4 // added to the modifiers of numeric and varchar
)

// postgresColumns reads types and their modifiers. A domain comes as its base type.
func postgresColumns(fields []pgconn.FieldDescription) []column {
	columns := make([]column, len(fields))
	for i, field := range fields {
		element, array := postgresElements[field.DataTypeOID]
		oid, modifier := cmp.Or(element, field.DataTypeOID), int(field.TypeModifier)
		c := column{name: field.Name, class: postgresClasses[oid], scale: anyScale, array: array}
		switch {
		case c.class == classInteger:
			c.scale = 0
		case c.class >= classTime:
			c.scale, c.zoneless = min(modifier&0xffff, timeScale), oid == pgtype.TimeOID
			if oid == pgtype.IntervalOID {
				c.finest = finestField(modifier >> 16)
			}
		case oid == moneyOID:
			c.class, c.scale = classMoney, 2
		case oid == pgtype.BPCharOID:
			c.padded = true
		case oid == pgtype.NameOID:
			c.length = 63
		case modifier < 0:
		case oid == pgtype.NumericOID:
			c.scale = (((modifier - modifierHeader) & 0x7ff) ^ 0x400) - 0x400 // 11 bits, signed
		case oid == pgtype.VarcharOID:
			c.length = modifier - modifierHeader
		case oid == pgtype.BitOID:
			c.length = modifier
		}
		columns[i] = c
	}
	return columns
}

func finestField(fields int) intervalField {
	if fields&(1<<fieldSecond) != 0 {
		return 0
	}
	for _, f := range []intervalField{fieldMinute, fieldHour, fieldDay, fieldMonth} {
		if fields&(1<<f) != 0 {
			return f
		}
	}
	return fieldYear
}

type postgresTable struct {
	conn    *postgresConn
	name    string // quoted
	heading []column
}

func (c *postgresConn) table(ctx context.Context, name sqltext.Name) (table, error) {
	t := &postgresTable{conn: c, name: name.Quote(sqltext.Postgres)}
	// A source's intervals come in this style, and its first row may be long in coming.
	if err := c.exec(ctx, "set local intervalstyle = postgres; set local idle_in_transaction_session_timeout = 0"); err != nil {
		return nil, err
	}
	// To prepare a query needs no right to run it.
	description, err := c.pg.Prepare(ctx, "", "select * from "+t.name, nil)
	if err != nil {
		return nil, postgresError(err)
	}
	t.heading = postgresColumns(description.Fields)
	return t, nil
}

func (t *postgresTable) columns() []column { return t.heading }

func (t *postgresTable) load(ctx context.Context, pairs []pair) (loader, error) {
	sql := fmt.Sprintf("copy %s (%s) from stdin", t.name, targetList(pairs, sqltext.Postgres))
	reader, writer := io.Pipe()
	l := &copyLoader{pairs: pairs, pipe: writer, done: make(chan struct{})}
	go func() {
		defer close(l.done)
		_, err := t.conn.pg.CopyFrom(ctx, reader, sql)
		l.err = postgresError(err)
		reader.CloseWithError(l.err)
	}()
	return l, nil
}

// A copyLoader feeds one COPY FROM STDIN.
type copyLoader struct {
	pairs  []pair
	buffer []byte
	pipe   *io.PipeWriter
	done   chan struct{}
	err    error // of the COPY, once done
}

func (l *copyLoader) write(row [][]byte) error {
	start := len(l.buffer)
	l.buffer = appendLine(l.buffer, row)
	if bytes.IndexByte(l.buffer[start:], 0) >= 0 {
		return l.refuseNUL(row)
	}
	if len(l.buffer) < streamBuffer-1<<10 { // so that most flushes are one message
		return nil
	}
	return l.flush()
}

// refuseNUL names the column, which the server would not.
func (l *copyLoader) refuseNUL(row [][]byte) error {
	i := slices.IndexFunc(row, func(value []byte) bool { return bytes.IndexByte(value, 0) >= 0 })
	return misfit(l.pairs[i].to, row[i], errors.New("has a NUL character, which PostgreSQL cannot keep in text"))
}

func (l *copyLoader) flush() error {
	_, err := l.pipe.Write(l.buffer)
	l.buffer = l.buffer[:0]
	return err
}

func (l *copyLoader) finish() error {
	err := l.flush()
	l.pipe.CloseWithError(err)
	<-l.done
	return cmp.Or(l.err, err)
}

func (l *copyLoader) abandon() {
	l.pipe.CloseWithError(errors.New("the transfer failed"))
	<-l.done
}
