package cmdline

import (
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts/diag"
)

// Errors is [diag.All] for showing. Any error may echo an argument, so none keeps a URL's password.
func Errors(err error) (all []diag.Error) {
	for _, e := range diag.All(err) {
		shown := *e
		shown.Message, shown.Hint, shown.File = StripUserinfo(e.Message), StripUserinfo(e.Hint), StripUserinfo(e.File)
		all = append(all, shown)
	}
	return all
}

// Exit is the status of a command that fails with code. It is never 0, even for a trial's code.
func Exit(code diag.Code) diag.Exit { return max(diag.ExitInput, code.Exit()) }

// StripUserinfo takes the user and password out of every URL in text. It does not parse them,
// since the URL that gets echoed is often a malformed one.
func StripUserinfo(text string) string {
	parts := strings.Split(text, "://")
	for i, part := range parts[1:] {
		word, _, _ := strings.Cut(part, " ")
		parts[i+1] = part[strings.LastIndex(word, "@")+1:]
	}
	return strings.Join(parts, "://")
}

// UnknownFlag is the error for a name that is not among a command's flags.
func UnknownFlag(command string, flags []cli.Flag, name string) error {
	var valid []string
	for _, f := range flags {
		valid = append(valid, "--"+f.Names()[0])
	}
	err := diag.UnknownFlag.Errorf("%s has no flag --%s", command, name).Among("--"+name, valid)
	if err.DidYouMean == "" {
		err.Hint = "see: " + command + " --help"
	}
	return err
}

// ParseError explains err, with which the library failed to parse a command's flags.
func ParseError(command string, flags []cli.Flag, err error) error {
	if name, found := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); found {
		return UnknownFlag(command, flags, name)
	}
	for _, f := range flags {
		if v := valueOf(f); v.err != nil {
			source := "--" + f.Names()[0]
			if env := envName(f.Names()[0]); v.text != "" && v.text == os.Getenv(env) {
				source += " in " + env
			}
			bad := diag.Usage.Errorf("bad value for %s: %v", source, v.err).Hintf("see: %s --help", command)
			return bad.Among(v.text, v.choices)
		}
	}
	return diag.Usage.Errorf("%v", err).Hintf("see: %s --help", command)
}
