// Package exactjson judges JSON by its numbers as they are written. As floats, 9007199254740993
// would pass for its neighbour, and 19.99 would be no multiple of 0.01.
package exactjson

import (
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
)

const (
	maxNumberBytes = 1000
	maxExponent    = 999
)

// isHuge reports whether n has too many digits, once expanded, to judge a whole document of its like.
func isHuge(n json.Number) bool {
	_, digits, _ := strings.Cut(strings.ToLower(string(n)), "e")
	exponent, _ := strconv.Atoi(digits) // 0 if there is none, and the nearest int if it is out of range
	return len(n) > maxNumberBytes || exponent > maxExponent || exponent < -maxExponent
}

// Number returns the value of n. It is nil if n is no number, or would take too long to expand.
func Number(n json.Number) *big.Rat {
	_, exponent, _ := strings.Cut(strings.ToLower(string(n)), "e")
	if len(n) > maxNumberBytes || len(exponent) > 5 {
		return nil
	}
	r, _ := new(big.Rat).SetString(string(n))
	return r
}

// Int returns the value of n if that is whole, however it is spelled.
func Int(n json.Number) (value int, ok bool) {
	if value, err := strconv.Atoi(string(n)); err == nil {
		return value, true
	}
	r := Number(n)
	if r == nil || !r.IsInt() || !r.Num().IsInt64() {
		return 0, false
	}
	return int(r.Num().Int64()), true
}
