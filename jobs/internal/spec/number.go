package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"evalctl/jobs/internal/exactjson"
)

// whole is a whole number in any spelling. Programs that have only floats write 4096.0 or 1e3.
type whole int

func (w *whole) UnmarshalJSON(data []byte) error {
	n, ok := exactjson.Int(json.Number(data))
	if !ok {
		return errors.New("not a whole number")
	}
	*w = whole(n)
	return nil
}

// whole reads a whole number from low to high.
func (o object) whole(key string, into *int, low, high int) bool {
	if !o.has(key) {
		return false
	}
	var n whole
	if json.Unmarshal(o.fields[key], &n) != nil || int(n) < low || int(n) > high {
		o.fail(key, "must be a whole number from %d to %d", low, high)
		return false
	}
	*into = int(n)
	o.storeAs(key, strconv.AppendInt(nil, int64(n), 10))
	return true
}

// wholes reads a list of whole numbers.
func (o object) wholes(key string, into *[]int) bool {
	var list []whole
	if !read(o, key, &list, "a list of whole numbers") {
		return false
	}
	*into = make([]int, len(list))
	for i, n := range list {
		(*into)[i] = int(n)
	}
	o.storeAs(key, Marshal(*into))
	return true
}

// seconds reads a timeout.
func (o object) seconds(key string, into *float64) {
	want := fmt.Sprintf("a number above 0 and at most %d", MaxTimeoutSeconds)
	if read(o, key, into, want) && (*into <= 0 || *into > MaxTimeoutSeconds) {
		o.fail(key, "must be %s", want)
	}
}
