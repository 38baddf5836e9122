package cmdline

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

// value is a flag's value, read by a function of ours: the library's own read 010 as 8, split
// text at commas, and know neither days nor sizes.
type value struct {
	set     func(string) error
	choices []string
	// setting names what a value sets, for a flag that does not simply hold one.
	setting func(text string) string
	// text is the latest value, and err is why it was refused.
	text string
	err  error
}

// String is empty because help would show it, and it may hold a password.
func (v *value) String() string { return "" }

func (v *value) Set(text string) error {
	v.text, v.err = text, v.set(text)
	return v.err
}

// Flag is a flag that takes a value.
type Flag struct{ *cli.GenericFlag }

// Switch is a flag that takes none.
type Switch struct{ *cli.BoolFlag }

// Names replaces the library's, which costs each start a regular expression for every pair of flags.
func (f Flag) Names() []string { return []string{f.Name} }

// Names is as for a [Flag].
func (s Switch) Names() []string { return []string{s.Name} }

// valueOf returns an empty value for a flag that this package did not make with one.
func valueOf(f cli.Flag) *value {
	if ours, ok := f.(Flag); ok {
		return ours.Value.(*value)
	}
	return &value{}
}

// Func makes a flag that hands its value to set. A word in backquotes in usage names the value.
func Func(name, usage string, set func(string) error) Flag {
	return Flag{&cli.GenericFlag{Name: name, Usage: usage, Value: &value{set: set}}}
}

// Parsed makes a flag that stores what parse makes of its value.
func Parsed[T any](into *T, name, usage string, parse func(string) (T, error)) Flag {
	return Func(name, usage, func(text string) (err error) {
		*into, err = parse(text)
		return err
	})
}

// String makes a flag for [Text].
func String(into *string, name, usage string) Flag {
	return Parsed(into, name, usage, Text)
}

// Text refuses an empty value, which is usually an unset variable.
func Text(text string) (string, error) {
	if text == "" {
		return "", errors.New("it must not be empty")
	}
	return text, nil
}

// Strings makes a flag for [Text] that may be given several times.
func Strings(into *[]string, name, usage string) Flag {
	return Repeatable(Func(name, usage, func(text string) error {
		*into = append(*into, text)
		_, err := Text(text)
		return err
	}))
}

// Choice makes a flag that takes one of some words.
func Choice(into *string, name, usage string, words ...string) Flag {
	list := strings.Join(words, ", ")
	f := Parsed(into, name, usage+": "+list, func(text string) (string, error) {
		if !slices.Contains(words, text) {
			return "", errors.New("it must be one of " + list)
		}
		return text, nil
	})
	valueOf(f).choices = words
	return f
}

// Choices returns the words of a [Choice], and nil for any other flag.
func Choices(f cli.Flag) []string { return slices.Clone(valueOf(f).choices) }

// Bool makes a flag without a value.
func Bool(into *bool, name, usage string) Switch {
	return Switch{&cli.BoolFlag{Name: name, Usage: usage, Destination: into, DisableDefaultText: true}}
}

// FromEnv lets a flag also be given as its EVALCTL_ variable.
func FromEnv(f Flag) Flag {
	f.EnvVars = []string{envName(f.Name)}
	return f
}

func envName(flag string) string {
	return "EVALCTL_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// Whole parses a whole number from least to most.
func Whole(least, most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		switch {
		case err == nil && least <= n && n <= most:
			return n, nil
		case most == math.MaxInt32:
			return 0, fmt.Errorf("it must be a whole number of at least %d", least)
		}
		return 0, fmt.Errorf("it must be a whole number from %d to the limit of %d", least, most)
	}
}

// AtLeast is [Whole] with no limit of its own.
func AtLeast(least int) func(string) (int, error) { return Whole(least, math.MaxInt32) }

// Duration parses 90, 90s, 5m, 2h, 30d, or a compound such as 1h30m.
func Duration(text string) (time.Duration, error) {
	number, unit := text, time.Second
	if days, found := strings.CutSuffix(text, "d"); found {
		number, unit = days, 24*time.Hour
	}
	if n, err := strconv.ParseFloat(number, 64); err == nil && n >= 0 && n*float64(unit) < math.MaxInt64/2 {
		return time.Duration(n * float64(unit)), nil
	}
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return d, nil
	}
	return 0, errors.New("it must be a duration such as 90, 90s, 5m, 2h or 30d")
}

// Size parses a number of bytes, such as 500M or 2GiB. All units are powers of 1024.
func Size(text string) (int64, error) {
	number := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text), "B"), "I")
	unit := 1.0
	for i, letter := range []string{"K", "M", "G", "T", "P"} {
		if digits, found := strings.CutSuffix(number, letter); found {
			number, unit = digits, math.Pow(1024, float64(i+1))
			break
		}
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !(n >= 0 && n*unit < math.MaxInt64) {
		return 0, errors.New("it must be a size such as 500M or 2G")
	}
	return int64(n * unit), nil
}
