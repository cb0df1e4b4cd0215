package sheet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/itchyny/gojq"

	"github.com/gprof-mpi/gprof-mpi/internal/text/jsonout"
)

// queryTimeout ends a query that runs for ever.
const queryTimeout = 10 * time.Second

// unknown is what a report says where it has no verdict.
const unknown = "unknown"

var errUnmeasured = errors.New("it compares a value that is null or unknown: that was not measured, or there is no such field")

func compile(query string) (*gojq.Code, error) {
	parsed, err := gojq.Parse(query)
	if err != nil {
		return nil, err
	}
	guardComparisons(reflect.ValueOf(parsed))
	refuse := func(name string, null bool) gojq.CompilerOption {
		return gojq.WithFunction(name, 0, 0, func(value any, _ []any) any {
			if value == unknown || null && value == nil {
				return errUnmeasured
			}
			return value
		})
	}
	return gojq.Compile(parsed, refuse("_known", false), refuse("_measured", true))
}

// guardComparisons makes them fail on what was not measured. To jq, null is less than any number, and "unknown" is not "memory".
func guardComparisons(node reflect.Value) {
	switch node.Kind() {
	case reflect.Slice:
		for i := range node.Len() {
			guardComparisons(node.Index(i))
		}
	case reflect.Pointer:
		if node.IsNil() {
			return
		}
		for i := range node.Elem().NumField() {
			guardComparisons(node.Elem().Field(i))
		}
		if q, ok := node.Interface().(*gojq.Query); ok && guards[q.Op] != "" && q.Right.String() != jsonout.JSON(unknown) {
			guard := &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: guards[q.Op]}}}
			q.Left, q.Right = &gojq.Query{Left: q.Left, Op: gojq.OpPipe, Right: guard}, &gojq.Query{Left: q.Right, Op: gojq.OpPipe, Right: guard}
		}
	default:
	}
}

var guards = map[gojq.Operator]string{
	gojq.OpEq: "_known", gojq.OpNe: "_known", gojq.OpLt: "_measured", gojq.OpLe: "_measured", gojq.OpGt: "_measured", gojq.OpGe: "_measured",
}

// evaluate applies a jq query to the JSON form of a value, and returns its one result.
func evaluate(query string, input any) (result any, err error) {
	code, err := compile(query)
	if err != nil {
		return nil, err
	}
	var plain any
	d := json.NewDecoder(strings.NewReader(jsonout.JSON(input)))
	d.UseNumber()
	if d.Decode(&plain) != nil {
		return nil, errors.New("the report cannot be queried")
	}
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	results := code.RunWithContext(ctx, plain)
	result, found := results.Next()
	if err, failed := result.(error); failed {
		return nil, fmt.Errorf("%s fails: %.200s", query, err.Error())
	}
	if !found {
		return nil, fmt.Errorf("%s finds nothing in the report", query)
	}
	if _, more := results.Next(); more {
		return nil, fmt.Errorf("%s gives several values; narrow it to one", query)
	}
	if jsonout.JSON(result) == "null" {
		result = nil
	}
	return result, nil
}
