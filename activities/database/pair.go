package database

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/sqltext"
)

const bytesPrefix = `\x`

// A pair is a column of the query and the column of the table that takes it.
type pair struct {
	from, to column
	steps    []step
}

// A step rewrites a value that is not NULL, or says why it does not fit. Steps
// catch what a server would change in silence; the rest it refuses itself.
type step func(value []byte) ([]byte, error)

// matchColumns pairs columns by name: the exact one, else one that differs in case.
func matchColumns(from, to []column) ([]pair, error) {
	if len(from) == 0 {
		return nil, errors.New("the query gives no columns")
	}
	pairs := make([]pair, len(from))
	taken := make([]bool, len(to))
	for i, f := range from {
		j := slices.IndexFunc(to, func(c column) bool { return c.name == f.name })
		if j < 0 {
			j = slices.IndexFunc(to, func(c column) bool { return strings.EqualFold(c.name, f.name) })
		}
		if j < 0 {
			return nil, fmt.Errorf("it has no column %q: rename that with AS to one of %.300s, or leave it out", f.name, columnNames(to))
		}
		if taken[j] {
			return nil, fmt.Errorf("the query gives the column %q twice: leave one out", f.name)
		}
		taken[j] = true
		pairs[i] = pair{from: f, to: to[j], steps: stepsBetween(f, to[j])}
	}
	return pairs, nil
}

func targetList(pairs []pair, d sqltext.Dialect) string {
	names := make([]string, len(pairs))
	for i, p := range pairs {
		names[i] = sqltext.Name{p.to.name}.Quote(d)
	}
	return strings.Join(names, ", ")
}

func (p pair) movesInstant() bool { return p.from.class == classInstant && p.to.class == classInstant }

func (p *pair) convert(value []byte) ([]byte, error) {
	if value == nil {
		if p.to.nullless {
			return nil, fmt.Errorf("column %s cannot be NULL", p.to.name)
		}
		return nil, nil
	}
	for _, step := range p.steps {
		next, err := step(value)
		if err != nil {
			return nil, misfit(p.to, value, err)
		}
		value = next
	}
	return value, nil
}

func misfit(to column, value []byte, err error) error {
	return fmt.Errorf("the value %.60q for column %s %w: change the column's type, or convert the value in the query", value, to.name, err)
}

func stepsBetween(from, to column) []step {
	if from.array && !to.array {
		from = column{class: classText}
	}
	if to.array {
		if fit := fitSteps(from, to); fit != nil {
			return []step{eachElement(fit)}
		}
		return nil
	}
	return append(translationSteps(from, to), fitSteps(from, to)...)
}

// translationSteps turn the text form of one class into that of another.
func translationSteps(from, to column) []step {
	switch {
	case from.class == classInstant && (to.class == classTimestamp || to.class == classDate):
		return []step{infallible(func(v []byte) []byte { wall, _ := cutOffset(v); return wall })}
	case from.class == classInstant && to.class != classBytes:
		return []step{hasKnownOffset}
	case from.class == to.class:
	case to.class == classBytes:
		return []step{infallible(func(v []byte) []byte { return hex.AppendEncode([]byte(bytesPrefix), v) })}
	case from.class == classBytes:
		return []step{bytesToText}
	case from.class == classBool && to.class == classText:
		return []step{infallible(boolWord)}
	case from.class == classBool:
		return []step{infallible(boolDigit)}
	case from.class.isNumber() && to.class == classBits:
		return []step{numberToBits(to.length)}
	case from.class == classBits && to.class.isNumber():
		return []step{bitsToNumber}
	}
	return nil
}

// fitSteps refuse the values that the column would round or cut.
func fitSteps(from, to column) []step {
	var steps []step
	if from.class != to.class || from.scale > to.scale {
		switch to.class {
		case classInteger:
			steps = append(steps, wholeNumber)
		case classDecimal, classMoney:
			steps = append(steps, fitsScale(to.scale))
		case classFloat32:
			steps = append(steps, fitsScale(to.scale), fitsFloat(32))
		case classFloat64:
			steps = append(steps, fitsScale(to.scale), fitsFloat(64))
		case classDate:
			steps = append(steps, wholeDay)
		case classTime:
			steps = append(steps, hasNoDate, fitsSeconds(to.scale))
		case classTimestamp, classInstant:
			steps = append(steps, fitsSeconds(to.scale))
		default:
		}
	}
	if to.finest != 0 {
		steps = append(steps, fitsInterval(to.finest))
	}
	if to.class == classTimestamp && from.class == classText || to.zoneless && !from.zoneless {
		steps = append(steps, hasNoOffset)
	}
	if to.length > 0 {
		steps = append(steps, fitsLength(to))
	}
	if to.choices != "" {
		steps = append(steps, isNoPosition(to.choices))
	}
	if to.trims && !from.padded {
		steps = append(steps, hasNoTrailingSpace)
	}
	return steps
}

// isNoPosition refuses a number that is not itself among the choices. The server refuses all else that is not.
func isNoPosition(choices string) step {
	return func(value []byte) ([]byte, error) {
		if _, err := strconv.ParseUint(strings.TrimLeft(string(value), " +"), 10, 64); err == nil && !strings.Contains(choices, "'"+string(value)+"'") {
			return nil, fmt.Errorf("is not among the choices of %.200s", choices)
		}
		return value, nil
	}
}

func infallible(rewrite func([]byte) []byte) step {
	return func(value []byte) ([]byte, error) { return rewrite(value), nil }
}

// eachElement checks the elements of an array of numbers or times.
func eachElement(steps []step) step {
	return func(value []byte) ([]byte, error) {
		for element := range bytes.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(`{},"`, r) }) {
			for _, step := range steps {
				if _, err := step(element); err != nil {
					return nil, err
				}
			}
		}
		return value, nil
	}
}

func bytesToText(value []byte) ([]byte, error) {
	text, err := hex.AppendDecode([]byte{}, value[len(bytesPrefix):])
	if err != nil || !utf8.Valid(text) {
		return nil, errors.New("is bytes that are not UTF-8 text")
	}
	return text, nil
}

func numberToBits(length int) step {
	return func(value []byte) ([]byte, error) {
		n, err := strconv.ParseUint(string(value), 10, 64)
		if err != nil {
			return nil, errors.New("is not a pattern of bits")
		}
		return fmt.Appendf(nil, "%0*b", length, n), nil
	}
}

func bitsToNumber(value []byte) ([]byte, error) {
	n, err := strconv.ParseUint(string(value), 2, 64)
	if err != nil {
		return nil, errors.New("is not 1 to 64 bits")
	}
	return strconv.AppendUint(nil, n, 10), nil
}

func fitsLength(to column) step {
	return func(value []byte) ([]byte, error) {
		switch {
		case to.class == classBytes && len(value) != len(bytesPrefix)+hex.EncodedLen(to.length):
			return nil, fmt.Errorf("does not have exactly %d bytes", to.length)
		case to.class == classBits && len(bytes.Trim(value, "01")) > 0:
			return nil, errors.New("is not a pattern of bits")
		case to.class != classBytes && len(value) > to.length && utf8.RuneCount(value) > to.length:
			return nil, fmt.Errorf("is longer than %d", to.length)
		}
		return value, nil
	}
}

func hasNoTrailingSpace(value []byte) ([]byte, error) {
	if bytes.HasSuffix(value, []byte(" ")) {
		return nil, errors.New("would lose its trailing spaces")
	}
	return value, nil
}
