// Package reference describes a command as data, and writes its manuals from that description.
package reference

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
)

// Command is a program, or one of its verbs.
type Command struct {
	Name     string   `json:"name"`
	Usage    string   `json:"usage"`
	Summary  string   `json:"summary"`
	About    string   `json:"about,omitempty"`
	Gated    bool     `json:"needs_acknowledgment"`
	Examples []string `json:"examples"`
	Flags    []Flag   `json:"flags"`
}

// Flag is one flag of a command.
type Flag struct {
	Name string `json:"name"`
	// Value names what the flag takes. A switch has none.
	Value   string   `json:"value,omitempty"`
	Choices []string `json:"choices,omitempty"`
	Env     string   `json:"env,omitempty"`
	Usage   string   `json:"usage"`
}

// Flags describes flags.
func Flags(flags []cli.Flag) []Flag {
	described := make([]Flag, len(flags))
	for i, f := range flags {
		d := Flag{Name: "--" + f.Names()[0], Choices: cmdline.Choices(f)}
		if doc, ok := f.(cli.DocGenerationFlag); ok {
			if parts := strings.Split(doc.GetUsage(), "`"); len(parts) > 2 {
				d.Value = parts[1]
			}
			d.Usage = strings.ReplaceAll(doc.GetUsage(), "`", "")
			d.Env = strings.Join(doc.GetEnvVars(), ", ")
		}
		// A flag whose variable is read outside the library names it in its usage.
		if usage, env, found := strings.Cut(d.Usage, " [$"); found {
			d.Usage, d.Env = usage, strings.TrimSuffix(strings.TrimSuffix(env, "]"), "=1")
		}
		described[i] = d
	}
	return described
}

func (f Flag) synopsis() string { return strings.TrimSpace(f.Name + " " + f.Value) }

// Group is flags that several verbs share. A manual lists them once.
type Group struct {
	Name  string
	Flags []Flag
	// Everywhere is set if every verb has them, so that no verb need say so.
	Everywhere bool
}

// share is the part of a group that one verb has.
type share struct {
	group string
	only  []string // nil if it has the whole group
}

// divide sorts a verb's flags into its own and those from groups.
func divide(flags []Flag, groups []Group) (own []Flag, shares []share) {
	own = slices.Clone(flags)
	for _, g := range groups {
		var names []string
		own = slices.DeleteFunc(own, func(f Flag) bool {
			shared := slices.ContainsFunc(g.Flags, func(s Flag) bool { return s.Name == f.Name && s.Usage == f.Usage })
			if shared {
				names = append(names, f.Name)
			}
			return shared
		})
		switch {
		case g.Everywhere || names == nil:
		case len(names) == len(g.Flags):
			shares = append(shares, share{group: g.Name})
		default:
			shares = append(shares, share{g.Name, names})
		}
	}
	return own, shares
}

// ExitStatus says what a status means.
type ExitStatus struct {
	Status  diag.Exit `json:"exit_code"`
	Meaning string    `json:"meaning"`
}

// ExitStatuses lists the statuses of both programs.
func ExitStatuses() []ExitStatus {
	return []ExitStatus{
		{diag.ExitOK, "done; failed cases are data"},
		{diag.ExitInput, "the input is wrong"},
		{diag.ExitSafety, "refused for safety"},
		{diag.ExitEnvironment, "the environment is in the way, or the job was stopped"},
		{diag.ExitTryAgain, "try again later"},
		{diag.ExitConflict, "a name is taken by other content"},
		{diag.ExitGate, "a gate failed; the envelope's ok stays true"},
	}
}

// Variable is an environment variable.
type Variable struct {
	Name    string `json:"name"`
	Meaning string `json:"meaning"`
}

// Sentence turns a summary into a sentence.
func Sentence(summary string) string { return strings.ToUpper(summary[:1]) + summary[1:] + "." }
