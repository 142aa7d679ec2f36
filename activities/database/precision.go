package database

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
)

// A decimal is a number without its sign: digits times ten to the exponent.
type decimal struct {
	digits   []byte // with no zero at either end, so none for 0
	exponent int
}

// parseDecimal reports false for what is no plain number, such as NaN. The
// server then accepts or refuses it.
func parseDecimal(text, buffer []byte) (d decimal, ok bool) {
	text = bytes.TrimLeft(bytes.TrimSpace(text), "+-")
	point := false
	for i, c := range text {
		switch {
		case '0' <= c && c <= '9':
			buffer = append(buffer, c)
			if point {
				d.exponent--
			}
			continue
		case c == '.' && !point:
			point = true
			continue
		case c != 'e' && c != 'E':
			return decimal{}, false
		}
		exponent, err := strconv.ParseInt(string(text[i+1:]), 10, 16)
		if err != nil {
			return decimal{}, false
		}
		d.exponent += int(exponent)
		break
	}
	trimmed := bytes.TrimRight(buffer, "0")
	d.exponent += len(buffer) - len(trimmed)
	if d.digits = bytes.TrimLeft(trimmed, "0"); len(d.digits) == 0 {
		d.exponent = 0
	}
	return d, len(buffer) > 0
}

func (d decimal) equal(other decimal) bool {
	return d.exponent == other.exponent && bytes.Equal(d.digits, other.digits)
}

// digitRoom keeps the digits of ordinary numbers off the heap.
const digitRoom = 48

// wholeNumber also writes 12.00 and 1e3 as PostgreSQL's integers take them.
func wholeNumber(value []byte) ([]byte, error) {
	if !bytes.ContainsAny(value, ".eE") {
		return value, nil
	}
	d, ok := parseDecimal(value, nil)
	switch {
	case !ok:
		return value, nil
	case d.exponent < 0:
		return nil, errors.New("would be rounded to a whole number")
	case len(d.digits) == 0:
		return []byte("0"), nil
	}
	var whole []byte
	if bytes.HasPrefix(bytes.TrimSpace(value), []byte("-")) {
		whole = append(whole, '-')
	}
	return append(append(whole, d.digits...), bytes.Repeat([]byte("0"), d.exponent)...), nil
}

func fitsScale(scale int) step {
	return func(value []byte) ([]byte, error) {
		if scale == anyScale {
			return value, nil
		}
		if d, _ := parseDecimal(value, make([]byte, 0, digitRoom)); len(d.digits) > 0 && -d.exponent > scale {
			return nil, fmt.Errorf("would be rounded to %d decimal places", scale)
		}
		return value, nil
	}
}

// fitsFloat accepts a number that reads back with the same digits.
func fitsFloat(bits int) step {
	return func(value []byte) ([]byte, error) {
		d, ok := parseDecimal(value, make([]byte, 0, digitRoom))
		if !ok {
			return value, nil
		}
		f, err := strconv.ParseFloat(string(bytes.TrimSpace(value)), bits)
		if err != nil {
			return nil, errors.New("is out of range")
		}
		// The second form is for a double that is exactly a float.
		for _, width := range []int{bits, 64} {
			back, _ := parseDecimal(strconv.AppendFloat(make([]byte, 0, digitRoom), f, 'e', -1, width), make([]byte, 0, digitRoom))
			if back.equal(d) {
				return value, nil
			}
		}
		return nil, fmt.Errorf("would be rounded to a float of %d bits", bits)
	}
}

func fitsSeconds(scale int) step {
	return func(value []byte) ([]byte, error) {
		_, fraction, _ := bytes.Cut(value[bytes.IndexByte(value, ':')+1:], []byte("."))
		fraction = fraction[:len(fraction)-len(bytes.TrimLeft(fraction, "0123456789"))]
		if len(bytes.TrimRight(fraction, "0")) > scale {
			return nil, fmt.Errorf("would be rounded to %d decimal places of a second", scale)
		}
		return value, nil
	}
}

// finerThan finds what is not zero below each field, in an interval such as "1 year 2 mons 3 days 04:05:06.7".
var finerThan = map[intervalField]*regexp.Regexp{
	fieldMinute: regexp.MustCompile(`:\d+:[0.]*[1-9]`),
	fieldHour:   regexp.MustCompile(`:[0:.]*[1-9]`),
	fieldDay:    regexp.MustCompile(`[1-9]\d*:|:[0:.]*[1-9]`),
	fieldMonth:  regexp.MustCompile(`day|[1-9]\d*:|:[0:.]*[1-9]`),
	fieldYear:   regexp.MustCompile(`mon|day|[1-9]\d*:|:[0:.]*[1-9]`),
}

func fitsInterval(finest intervalField) step {
	return func(value []byte) ([]byte, error) {
		if finerThan[finest].Match(value) {
			return nil, errors.New("would lose the fields that the interval does not have")
		}
		return value, nil
	}
}

func hasNoOffset(value []byte) ([]byte, error) {
	if _, offset := cutOffset(value); bytes.ContainsAny(offset, "123456789") {
		return nil, errors.New("would lose its offset from UTC")
	}
	return value, nil
}

// wholeDay takes a date, or a time at midnight, of which it keeps the date.
func wholeDay(value []byte) ([]byte, error) {
	toHour, _, hasClock := bytes.Cut(value, []byte(":"))
	if !hasClock {
		return value, nil
	}
	wall, _ := cutOffset(value)
	start := bytes.LastIndexAny(toHour, " T")
	clock := wall[start+1:]
	if bytes.ContainsAny(clock, "123456789") {
		return nil, errors.New("would lose its time of day")
	}
	if start > 0 && len(bytes.Trim(clock, "0:.")) == 0 {
		return value[:start], nil
	}
	return value, nil
}

func hasNoDate(value []byte) ([]byte, error) {
	if len(value) > len("2027-01-31") && value[4] == '-' && value[7] == '-' {
		return nil, errors.New("would lose its date")
	}
	return value, nil
}

func hasKnownOffset(value []byte) ([]byte, error) {
	if bytes.HasSuffix(value, []byte(unknownOffset)) {
		return nil, errors.New("is a time that a clock change repeats, which MySQL tells apart only after SET time_zone = '+00:00'")
	}
	return value, nil
}

// cutOffset splits "2027-01-31 23:59:59+08" before the sign, if it ends in an offset.
func cutOffset(value []byte) (wall, offset []byte) {
	colon, sign := bytes.IndexByte(value, ':'), bytes.LastIndexAny(value, "+-")
	if colon < 0 || sign < colon || bytes.HasSuffix(value, []byte("BC")) {
		return value, nil
	}
	return value[:sign], value[sign:]
}
