// Package diag is the registry of error and warning codes, and the errors that carry them.
//
// It is a support package, which sits under artifacts because runs store codes and every other
// layer may import it. Other programs need it only to examine the errors that those layers return.
package diag

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xrash/smetrics"
)

// Error says what went wrong, where, and what to do next.
type Error struct {
	Code        Code     `json:"code"`
	Message     string   `json:"message"`
	Hint        string   `json:"hint"`
	File        string   `json:"file,omitempty"`
	Line        int      `json:"line,omitempty"`
	DidYouMean  string   `json:"did_you_mean,omitempty"`
	ValidValues []string `json:"valid_values,omitempty"`
	// Flag is the one whose value is missing or cannot be parsed.
	Flag string `json:"flag,omitempty"`
	// ContinueWith holds flags with which a stopped run can go on.
	ContinueWith []string `json:"continue_with,omitempty"`
}

// Warning tells of something that did not stop the work.
type Warning struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// Errorf makes an error with code c.
func (c Code) Errorf(format string, args ...any) *Error {
	return &Error{Code: c, Message: fmt.Sprintf(format, args...)}
}

// Warnf makes a warning with code c.
func (c Code) Warnf(format string, args ...any) Warning {
	return Warning{Code: c, Message: fmt.Sprintf(format, args...)}
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Hintf sets what to do next.
func (e *Error) Hintf(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// At places the error in a file, unless that is empty. A line of 0 means the file as a whole.
func (e *Error) At(file string, line int) *Error {
	if file == "" {
		return e
	}
	e.File, e.Line = file, line
	if line > 0 {
		file = fmt.Sprintf("%s:%d", file, line)
	}
	e.Message = file + ": " + e.Message
	return e
}

// Among records the values that would have been accepted in place of got, and the nearest one.
func (e *Error) Among(got string, valid []string) *Error {
	e.ValidValues = valid
	e.DidYouMean = Nearest(got, valid)
	switch {
	case e.DidYouMean != "":
		e.Hint = fmt.Sprintf("did you mean %q?", e.DidYouMean)
	case len(valid) > 0:
		e.Hint = "use one of: " + strings.Join(valid, ", ")
	}
	return e
}

// Nearest returns the valid word that got is most likely a typo of, or "" if none is close.
func Nearest(got string, valid []string) string {
	best, fewest := "", 3+len(got)/8
	for _, word := range valid {
		if abs := max(len(word)-len(got), len(got)-len(word)); abs >= fewest {
			continue
		}
		edits := smetrics.WagnerFischer(strings.ToLower(got), strings.ToLower(word), 1, 1, 1)
		if edits < fewest && edits < len(word) {
			best, fewest = word, edits
		}
	}
	return best
}

// All lists the errors in err, which may come from [errors.Join]. An error without a code is
// a problem with the machine rather than the input, and becomes [Storage].
func All(err error) []*Error {
	if err == nil {
		return nil
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var all []*Error
		for _, e := range joined.Unwrap() {
			all = append(all, All(e)...)
		}
		return all
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return []*Error{e}
	}
	return []*Error{Storage.Errorf("%v", err).Hintf("check free space and permissions: evalctl doctor")}
}

// First is the first of [All], or nil.
func First(err error) *Error {
	if all := All(err); len(all) > 0 {
		return all[0]
	}
	return nil
}

// Is reports whether the first error in err, which decides the exit status, has one of the codes.
func Is(err error, codes ...Code) bool {
	return err != nil && slices.Contains(codes, First(err).Code)
}
