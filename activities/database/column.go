package database

import (
	"math"
	"strings"
)

// A class groups the types of both dialects whose values have one text form.
type class uint8

const (
	classText    class = iota // and every type that has no rule of its own
	classBool                 // t or f
	classInteger              // also what MySQL's BIT gives
	classDecimal
	classFloat32
	classFloat64
	classMoney     // as the locale prints it
	classBits      // binary digits
	classBytes     // \x and hex digits
	classDate      // 2027-01-31
	classTime      // 23:59:59.5; also an interval
	classTimestamp // 2027-01-31 23:59:59.5
	classInstant   // 2027-01-31 23:59:59.5+08:00
)

const (
	anyScale  = math.MaxInt
	timeScale = 6 // the most that either database keeps
)

// A column is one of a result or of a table.
type column struct {
	name     string
	class    class
	scale    int           // digits kept after the point
	length   int           // in bits, characters or bytes, where the server would not refuse a misfit; else 0
	finest   intervalField // the last field that an interval keeps, unless that is its seconds
	zoneless bool          // it is a time of day that would drop an offset
	array    bool          // the rest describes its elements
	padded   bool          // its trailing spaces mean nothing
	trims    bool          // it drops trailing spaces
	choices  string        // the definition of an ENUM or a SET, which would take a number for a position
	nullless bool          // it would replace NULL by a value of its own
}

// An intervalField is the number of its bit in the upper half of an interval's modifier.
type intervalField uint8

const (
	fieldMonth  intervalField = 1
	fieldYear   intervalField = 2
	fieldDay    intervalField = 3
	fieldHour   intervalField = 10
	fieldMinute intervalField = 11
	fieldSecond intervalField = 12
)

func (c class) isNumber() bool { return classInteger <= c && c <= classFloat64 }

func columnNames(columns []column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return strings.Join(names, ", ")
}

func boolDigit(value []byte) []byte {
	if string(value) == "t" {
		return []byte("1")
	}
	return []byte("0")
}

func boolWord(value []byte) []byte {
	if string(value) == "t" {
		return []byte("true")
	}
	return []byte("false")
}
