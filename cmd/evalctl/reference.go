package main

import (
	"strings"

	"evalctl/cmd/internal/reference"
)

// verbTree returns the verbs with their paths and common flags, for describing.
func verbTree() *verb {
	root := rootVerb()
	newCall(nil).command(root, "")
	return root
}

// leaves lists the verbs under v that have no subcommands.
func (v *verb) leaves() (leaves []*verb) {
	if v.subs == nil {
		return []*verb{v}
	}
	for _, sub := range v.subs {
		leaves = append(leaves, sub.leaves()...)
	}
	return leaves
}

// fullName is the verb's path without the program, as in "jobs list".
func (v *verb) fullName() string { return strings.TrimPrefix(v.path, "evalctl ") }

func (v *verb) describe() reference.Command {
	return reference.Command{
		Name: v.fullName(), Usage: v.usage(), Summary: v.summary, About: v.about,
		Gated: v.gated, Examples: v.examples, Flags: reference.Flags(v.flags),
	}
}

func describeVerbs() (verbs []reference.Command) {
	for _, v := range verbTree().leaves() {
		verbs = append(verbs, v.describe())
	}
	return verbs
}
