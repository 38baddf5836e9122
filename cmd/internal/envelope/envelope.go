// Package envelope is the one JSON object that a command prints under --json.
package envelope

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"strings"
	"time"

	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
)

// ContractVersion changes only if a program written against the envelope would break.
const ContractVersion = "1.0"

// Envelope is the answer to one command.
type Envelope struct {
	OK          bool           `json:"ok"`
	ToolVersion string         `json:"tool_version"`
	Data        any            `json:"data"`
	Meta        Meta           `json:"meta"`
	Warnings    []diag.Warning `json:"warnings"`
	Commands    []Command      `json:"commands"`
	Errors      []Error        `json:"errors"`

	started time.Time
}

// Meta describes the answer itself.
type Meta struct {
	ContractVersion string      `json:"contract_version"`
	RequestID       string      `json:"request_id"`
	TSISO           string      `json:"ts_iso"`
	ElapsedMS       int64       `json:"elapsed_ms"`
	DataHash        string      `json:"data_hash"`
	Pagination      *Pagination `json:"pagination,omitempty"`
	Truncated       *Truncated  `json:"truncated,omitempty"`
}

// Pagination tells how to get the rest of a list.
type Pagination struct {
	Total      int    `json:"total"`
	HasMore    bool   `json:"has_more"`
	NextCursor string `json:"next_cursor,omitempty"`
	// Limit and Cursor are those that chose this page.
	Limit  int    `json:"limit,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

// Truncated tells how many items of a list come after this page.
type Truncated struct {
	ByLimit bool `json:"by_limit"`
	Omitted int  `json:"omitted"`
}

// Command is a next step, ready to paste.
type Command struct {
	Command   string `json:"command"`
	Rationale string `json:"rationale"`
}

// Error is an error with the exit status that its code has.
type Error struct {
	diag.Error
	ExitCode diag.Exit `json:"exit_code"`
	// CorrectedCommand is the command with DidYouMean in place of a misspelt verb or flag.
	CorrectedCommand string `json:"corrected_command,omitempty"`
}

// New starts the answer to a command that has not failed yet.
func New() *Envelope {
	return &Envelope{
		OK: true, ToolVersion: cmdline.Version, Data: struct{}{}, started: time.Now(),
		Warnings: []diag.Warning{}, Commands: []Command{}, Errors: []Error{},
	}
}

// Fail records every error in err, which may be nil.
func (e *Envelope) Fail(err error) {
	for _, d := range cmdline.Errors(err) {
		e.OK = false
		e.Errors = append(e.Errors, Error{Error: d, ExitCode: cmdline.Exit(d.Code)})
	}
}

// Write prints the envelope on one line.
func (e *Envelope) Write(w io.Writer) error {
	data, err := encode(e.Data)
	if err != nil {
		e.Data = struct{}{}
		e.Fail(err)
		return e.Write(w)
	}
	sum := sha256.Sum256(data)
	e.Meta = Meta{
		ContractVersion: ContractVersion,
		RequestID:       "req_" + strings.ToLower(rand.Text()[:16]),
		TSISO:           time.Now().UTC().Format("2006-01-02T15:04:05.000Z"),
		ElapsedMS:       time.Since(e.started).Milliseconds(),
		DataHash:        "sha256:" + hex.EncodeToString(sum[:]),
		Pagination:      e.Meta.Pagination,
		Truncated:       e.Meta.Truncated,
	}
	// The data may be tens of megabytes, so it is spliced in rather than encoded again.
	frame := *e
	frame.Data = nil
	rest, err := encode(frame)
	before, after, _ := bytes.Cut(rest, []byte(`"data":null`))
	for _, part := range [][]byte{before, []byte(`"data":`), data, after, []byte("\n")} {
		if err == nil {
			_, err = w.Write(part)
		}
	}
	return err
}

func encode(v any) ([]byte, error) {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), err
}
