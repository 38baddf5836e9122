// Package remote marks the errors of requests to the NATS server. Only those may be an outage, and
// so only those are worth repeating: any other error is local, or a fault of the stored data.
package remote

import "errors"

// Error is a request to the server that failed.
type Error struct {
	Op  string // what was being done, such as "reading the run's record"
	Err error
}

func (e *Error) Error() string { return e.Op + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Wrap marks err, which the NATS client returned. It returns nil if err is nil.
func Wrap(op string, err error) error {
	if err == nil {
		return nil
	}
	return &Error{Op: op, Err: err}
}

// Is reports whether err was marked by [Wrap].
func Is(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}
