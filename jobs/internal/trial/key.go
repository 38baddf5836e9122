package trial

import "evalctl/artifacts"

// Key names one attempt at one trial.
type Key struct {
	Case    int // position in the run's index
	Repeat  int // from 1
	Attempt int // from 1
}

// Nth is the first attempt at trial n, from 0, of a run with that many cases. Every case is tried
// once before any is repeated.
func Nth(n, cases int) Key { return Key{Case: n % cases, Repeat: n/cases + 1, Attempt: 1} }

// NthID names the trial of [Nth].
func NthID(n int, cases []artifacts.Case) artifacts.TrialID {
	key := Nth(n, len(cases))
	return artifacts.TrialID{Case: cases[key.Case].ID, Repeat: key.Repeat}
}
