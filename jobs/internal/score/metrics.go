package score

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"evalctl/artifacts/atomicfile"
	"evalctl/jobs/internal/redact"
)

// maxMetrics bounds what one trial adds to a report's columns.
const maxMetrics = 100

// ReadMetrics reads the file in which a runner may report numbers. With an error it still returns
// the numbers that it could read, so that a budget is charged all that is known.
func ReadMetrics(path string, r *redact.Redactor) (map[string]float64, error) {
	data, err := atomicfile.ReadFile(path, maxReport)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	value, err := decodeJSON(data)
	if err != nil {
		return nil, fmt.Errorf("not JSON: %w", err)
	}
	given, isObject := value.(map[string]any)
	if !isObject {
		return nil, errors.New("not an object")
	}
	metrics := map[string]float64{}
	var problem error
	for _, name := range slices.Sorted(maps.Keys(given)) {
		n, _ := given[name].(json.Number)
		f, err := n.Float64()
		name = r.String(name)
		switch {
		case err != nil:
			problem = fmt.Errorf("%.80q is not a number", name)
		case r.String(string(n)) != string(n):
			problem = fmt.Errorf("%.80q is left out, as its digits hold a secret", name)
		case len(metrics) == maxMetrics || len(name) > 200:
			problem = fmt.Errorf("over the limit of %d names of 200 bytes", maxMetrics)
		default:
			metrics[name] = f
		}
	}
	return metrics, problem
}
