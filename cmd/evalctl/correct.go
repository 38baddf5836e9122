package main

import (
	"slices"
	"strings"

	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
)

// correctedCommand is the line with the verb or flag that err did not know replaced by the nearest one.
// A program may execute it unread, so it is empty if another mistake remains, or if the guess is a
// flag by which the user consents to something.
func correctedCommand(root *verb, line commandLine, err error) string {
	guess := diag.First(err).DidYouMean
	if guess == "" || slices.Contains([]string{"--" + ackFlag, "--yes", "--force"}, guess) {
		return ""
	}
	if _, value, hasValue := strings.Cut(line.args[line.unknown], "="); hasValue && strings.HasPrefix(guess, "-") {
		guess += "=" + value
	}
	args := slices.Clone(line.args)
	args[line.unknown] = guess
	if _, err := scan(root, args); err != nil {
		return ""
	}
	return commandOf(args)
}

// commandOf is the command that has args, ready to paste. It is empty if they hold a password.
func commandOf(args []string) string {
	command := joinWords(append([]string{"evalctl"}, args...))
	if cmdline.StripUserinfo(command) != command {
		return ""
	}
	return command
}
