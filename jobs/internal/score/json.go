package score

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"evalctl/jobs/internal/exactjson"
	"evalctl/jobs/internal/textfile"
)

// decodeJSON reads one JSON value from a command. It refuses what readers could disagree on, such
// as a repeated key, since either reading might be a false pass. Numbers stay as they are spelled.
func decodeJSON(data []byte) (any, error) {
	if err := checkJSON(data); err != nil {
		return nil, err
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var value any
	err := dec.Decode(&value)
	return value, err
}

func checkJSON(data []byte) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true))
	for first := true; first || dec.StackDepth() > 0; first = false {
		_, err := dec.ReadToken()
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return syntax.Err // without the path of keys, where a secret could hide
		}
		if err != nil {
			return io.ErrUnexpectedEOF
		}
		if dec.StackDepth() > textfile.MaxDepth {
			return fmt.Errorf("it nests deeper than the limit of %d", textfile.MaxDepth)
		}
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("more follows the first value")
	}
	return nil
}

// mapLeaves rebuilds a JSON value with f applied to each key and each scalar.
func mapLeaves(value any, f func(any) any) any {
	switch v := value.(type) {
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = mapLeaves(item, f)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, item := range v {
			object[fmt.Sprint(f(key))] = mapLeaves(item, f)
		}
		return object
	}
	return f(value)
}

func (j *judge) outputJSON() (any, bool) {
	j.needsRest = true
	value, err := decodeJSON(j.Output.Text())
	if err != nil {
		j.found("the output is not JSON (%v); it is %s", err, j.quoteOutput(0))
	}
	return value, err == nil
}

func (j *judge) jsonSchema() {
	if j.expect.SchemaErr != nil {
		j.doubt = fmt.Sprintf("%v; correct the suite, and rescore the run", j.expect.SchemaErr)
		return
	}
	value, ok := j.outputJSON()
	if !ok {
		return
	}
	err := j.expect.Schema.Validate(value)
	if errors.Is(err, exactjson.ErrUndecided) {
		j.doubt = fmt.Sprintf("the output cannot be judged: %v", err)
		return
	}
	if err != nil {
		// The validator quotes values whole, in Go's spelling, where a secret could hide.
		if j.Redactor.String(string(j.Output.Read)) != string(j.Output.Read) {
			j.found("the schema refuses the output, which holds a secret: %s", j.quoteOutput(0))
			return
		}
		j.found("the schema refuses the output: %.500s",
			j.Redactor.String(strings.TrimPrefix(err.Error(), "validating root: ")))
	}
}

func (j *judge) threshold() {
	value, ok := j.outputJSON()
	if !ok {
		return
	}
	t, what := j.expect.Threshold, "the output"
	if t.Path != "" {
		value, what = lookup(value, t.Path), t.Path
	}
	n, _ := value.(json.Number)
	got := exactjson.Number(n)
	if got == nil {
		j.found("%s is not a number in %s", what, j.quoteOutput(0))
		return
	}
	if low := exactjson.Number(t.GTE); t.GTE != "" && (low == nil || got.Cmp(low) < 0) {
		j.found("%s is %s, below %s", what, n, t.GTE)
	}
	if high := exactjson.Number(t.LTE); t.LTE != "" && (high == nil || got.Cmp(high) > 0) {
		j.found("%s is %s, above %s", what, n, t.LTE)
	}
}

// lookup follows a dotted path through objects and lists. It returns nil where there is none.
func lookup(value any, path string) any {
	for step := range strings.SplitSeq(path, ".") {
		switch v := value.(type) {
		case map[string]any:
			value = v[step]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(v) {
				return nil
			}
			value = v[i]
		default:
			return nil
		}
	}
	return value
}
