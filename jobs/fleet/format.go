package fleet

import (
	"encoding/json"

	"evalctl/artifacts/diag"
)

// formatVersion is the version of the records and orders that this package writes.
const formatVersion = 1

// newerError refuses what a later evalctl wrote, which must be neither acted on nor rewritten.
type newerError struct {
	what    string
	version int
}

func (e *newerError) Error() string { return e.Unwrap().Error() }

func (e *newerError) Unwrap() error {
	return diag.FormatNewer.Errorf("%s has format version %d, which is too new for this evalctl", e.what, e.version).Hintf("upgrade evalctl")
}

// decode parses a record or an order. Of a newer one it fills in what it can.
func decode(what string, data []byte, into any) error {
	var head struct {
		FormatVersion int `json:"format_version"`
	}
	err := json.Unmarshal(data, into)
	if json.Unmarshal(data, &head) == nil && head.FormatVersion > formatVersion {
		return &newerError{what, head.FormatVersion}
	}
	return err
}
