package cmdline

import (
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts/diag"
)

// Repeatable marks a flag whose values add up.
func Repeatable(f Flag) Flag {
	valueOf(f).setting = func(text string) string { return f.Name + "=" + text }
	return f
}

// ByKey marks a flag for KEY=VALUE that keeps one value for each key.
func ByKey(f Flag) Flag {
	valueOf(f).setting = func(text string) string {
		key, _, _ := strings.Cut(text, "=")
		return f.Name + "=" + key
	}
	return f
}

// SameAs marks a flag as another name of the one that is called name.
func SameAs(name string, f Flag) Flag {
	valueOf(f).setting = func(string) string { return name }
	return f
}

// given is one flag of a command line. The library keeps only the last value of each.
type given struct {
	flag  cli.Flag
	value string
}

// readGiven lists the flags in args, which the library has parsed without an error.
func readGiven(flags []cli.Flag, args []string) []given {
	var all []given
	for len(args) > 0 && args[0] != "--" && strings.HasPrefix(args[0], "-") {
		name, value, hasValue := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
		args = args[1:]
		f := Find(flags, name)
		if f == nil {
			continue
		}
		if _, isSwitch := f.(Switch); isSwitch {
			on, _ := strconv.ParseBool(value)
			value = strconv.FormatBool(on || !hasValue)
		} else if !hasValue && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		all = append(all, given{f, value})
	}
	return all
}

// setting names what the flag sets. Of several with the same setting, the last one counts.
func (g given) setting() string {
	if setting := valueOf(g.flag).setting; setting != nil {
		return setting(g.value)
	}
	if _, isList := g.flag.(*cli.StringSliceFlag); isList {
		return g.flag.Names()[0] + "=" + g.value
	}
	return g.flag.Names()[0]
}

func (g given) String() string {
	name := "--" + g.flag.Names()[0]
	if _, isSwitch := g.flag.(Switch); isSwitch {
		return strings.TrimSuffix(name+"="+g.value, "=true")
	}
	return name + " " + strconv.Quote(StripUserinfo(g.value))
}

// Overridden warns of each flag in args whose value a later one replaces. That is no error, since a
// script may well add its caller's flags to its own.
func Overridden(flags []cli.Flag, args []string) []diag.Warning {
	all := readGiven(flags, args)
	last := map[string]given{}
	for _, g := range all {
		last[g.setting()] = g
	}
	var warnings []diag.Warning
	for _, g := range all {
		if kept := last[g.setting()]; kept.value != g.value {
			warnings = append(warnings, diag.NoEffect.Warnf("%s has no effect: the later %s replaces it", g, kept))
		}
	}
	return warnings
}

// Find returns the flag with a name, or nil.
func Find(flags []cli.Flag, name string) cli.Flag {
	i := slices.IndexFunc(flags, func(f cli.Flag) bool { return f.Names()[0] == name })
	if i < 0 {
		return nil
	}
	return flags[i]
}
