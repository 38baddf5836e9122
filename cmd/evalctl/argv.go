package main

import (
	"slices"
	"strings"

	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
)

// commandLine is the arguments, sorted. The library stops reading flags at the first positional,
// so they are put in the order that it expects.
type commandLine struct {
	args        []string // as they were given
	verb        *verb
	verbPlace   int // of the last word of its name, in args
	flags       []string
	positionals []string
	names       []string // of the flags
	places      []int    // of the flags, in args
	lacking     string   // a flag that was given no value
	resumed     string   // the word that was given to --resume
	unknown     int      // the place in args of the verb or flag that scan did not know
	help        bool
}

// scan sorts args. Even with an error, it tells the verb as far as that is known.
func scan(root *verb, args []string) (commandLine, error) {
	line := commandLine{args: args, verb: root}
	for len(args) > 0 {
		place := len(line.args) - len(args)
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--":
			line.positionals, args = append(line.positionals, args...), nil
		case len(arg) > 1 && arg[0] == '-':
			args = line.addFlag(place)
		case line.verb.subs == nil:
			line.positionals = append(line.positionals, arg)
		case arg == "help":
			line.help = true
		case line.verb.sub(arg) != nil:
			line.verb, line.verbPlace = line.verb.sub(arg), place
		case slices.ContainsFunc(line.names, func(name string) bool { return !line.verb.isFlag("--" + name) }):
			// It may be the value of that unknown flag, which is the mistake to report.
		case line.verb == root:
			line.unknown = place
			return line, diag.UnknownCommand.Errorf("unknown command %q", arg).Among(arg, root.subNames())
		default:
			line.unknown = place
			return line, diag.UnknownSubcommand.Errorf("%s has no subcommand %q", line.verb.path, arg).Among(arg, line.verb.subNames())
		}
	}
	err := line.checkFlags()
	return line, err
}

// addFlag takes the flag at a place in the arguments, with its value, and returns those that follow.
func (l *commandLine) addFlag(place int) []string {
	arg, rest := l.args[place], l.args[place+1:]
	name, value, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
	if name == "h" || name == "help" {
		l.help = true
		return rest
	}
	l.names = append(l.names, name)
	l.places = append(l.places, place)
	switch {
	case name == resumeFlag && hasValue:
		l.flags, l.positionals = append(l.flags, "--"+resumeFlag), append(l.positionals, value)
		l.resumed = value
	case name == resumeFlag && len(rest) > 0 && !strings.HasPrefix(rest[0], "-"):
		l.flags = append(l.flags, arg)
		l.resumed = rest[0]
	case hasValue || !l.verb.takesValue(name):
		l.flags = append(l.flags, arg)
	case len(rest) > 0 && !l.verb.isFlag(rest[0]):
		l.flags, rest = append(l.flags, arg+"="+rest[0]), rest[1:]
	default:
		// Its value is missing, perhaps an unset variable: the next flag must not be taken for it.
		l.lacking = name
	}
	return rest
}

// takesValue asks the subcommands too, since a flag may stand before its verb.
func (v *verb) takesValue(name string) bool {
	if f := v.flag(name); f != nil {
		_, isSwitch := f.(cmdline.Switch)
		return !isSwitch
	}
	return slices.ContainsFunc(v.subs, func(sub *verb) bool { return sub.takesValue(name) })
}

// isFlag reports whether arg is a flag of the verb or of a subcommand.
func (v *verb) isFlag(arg string) bool {
	name, dashed := strings.CutPrefix(arg, "--")
	name, _, _ = strings.Cut(name, "=")
	return dashed && (name == "help" || v.flag(name) != nil || slices.ContainsFunc(v.subs, func(sub *verb) bool { return sub.isFlag(arg) }))
}

func (l *commandLine) checkFlags() error {
	if l.help {
		return nil
	}
	for i, name := range l.names {
		if l.verb.flag(name) == nil {
			l.unknown = l.places[i]
			return cmdline.UnknownFlag(l.verb.path, l.verb.flags, name)
		}
	}
	if l.lacking != "" {
		err := diag.Usage.Errorf("--%s needs a value", l.lacking)
		err.Flag = "--" + l.lacking
		return err.Hintf("give one; if it looks like a flag, write --%s=VALUE", l.lacking)
	}
	return nil
}

// rewritten returns the arguments with another last word of the verb's name, and without some of the
// flags that take a value.
func (l *commandLine) rewritten(verb string, without ...string) []string {
	args := slices.Clone(l.args)
	args[l.verbPlace] = verb
	for i, place := range slices.Backward(l.places) {
		switch {
		case !slices.Contains(without, l.names[i]):
		case strings.Contains(args[place], "="):
			args = slices.Delete(args, place, place+1)
		default:
			args = slices.Delete(args, place, place+2)
		}
	}
	if args[len(args)-1] == "--" {
		return args[:len(args)-1] // so that flags can be added
	}
	return args
}

func (l *commandLine) reordered() []string {
	if l.help {
		return append(strings.Fields(l.verb.path), "--help")
	}
	return slices.Concat(strings.Fields(l.verb.path), l.flags, []string{"--"}, l.positionals)
}

// wantsJSON is a guess, which stands only for help and for a line that does not parse.
func wantsJSON(args []string) bool {
	for i, arg := range args {
		if arg == "--" {
			break
		}
		if strings.HasPrefix(arg, "--") {
			arg = arg[1:]
		}
		if slices.Contains([]string{"-json", "-json=true", "-json=1", "-format=json"}, arg) ||
			arg == "-format" && i+1 < len(args) && args[i+1] == "json" {
			return true
		}
	}
	return false
}
