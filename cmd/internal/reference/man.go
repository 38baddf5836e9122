package reference

import (
	"fmt"
	"strings"
)

// Manual is what a man page tells.
type Manual struct {
	Program Command
	Verbs   []Command
	Groups  []Group
	// Variables are those that runners and scorers receive.
	Variables []Variable
	SeeAlso   string
}

// Roff writes the page. It carries no version or date, so it changes only with the program.
func (m Manual) Roff() string {
	var r roff
	r.macro("TH", strings.ToUpper(m.Program.Name)+` 1 "" evalctl "User Commands"`)
	r.WriteString(".nh\n.ad l\n")
	r.macro("SH", "NAME")
	r.text(m.Program.Name + " - " + m.Program.Summary)
	r.macro("SH", "SYNOPSIS")
	r.text(m.Program.Usage)
	r.macro("SH", "DESCRIPTION")
	r.command(m.Program, m.Groups)
	if m.Verbs != nil {
		r.macro("SH", "COMMANDS")
	}
	for _, v := range m.Verbs {
		r.macro("SS", v.Usage)
		r.text(Sentence(v.Summary))
		r.command(v, m.Groups)
	}
	for _, g := range m.Groups {
		r.macro("SH", strings.ToUpper(g.Name))
		r.flags(g.Flags)
	}
	if m.Variables != nil {
		r.macro("SH", "ENVIRONMENT OF RUNNERS AND SCORERS")
	}
	for _, v := range m.Variables {
		r.item(v.Name, v.Meaning)
	}
	r.macro("SH", "EXIT STATUS")
	for _, e := range ExitStatuses() {
		r.item(fmt.Sprint(e.Status), e.Meaning)
	}
	r.macro("SH", "SEE ALSO")
	r.macro("BR", m.SeeAlso+" (1)")
	return r.String()
}

type roff struct{ strings.Builder }

// escape keeps hyphens and quotes as they are typed, so that an example can be pasted.
func escape(text string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`).Replace(text)
}

func (r *roff) macro(name, args string) {
	fmt.Fprintln(r, strings.TrimSpace("."+name+" "+escape(args)))
}

func (r *roff) text(text string) {
	for line := range strings.Lines(text) {
		if line[0] == '.' {
			r.WriteString(`\&`)
		}
		fmt.Fprintln(r, escape(strings.TrimSpace(line)))
	}
}

func (r *roff) item(term, meaning string) {
	r.macro("TP", "")
	r.macro("B", term)
	r.text(meaning)
}

func (r *roff) flags(flags []Flag) {
	for _, f := range flags {
		if f.Env != "" {
			f.Usage += " [$" + f.Env + "]"
		}
		r.item(f.synopsis(), f.Usage)
	}
}

func (r *roff) command(c Command, groups []Group) {
	r.text(c.About)
	own, shares := divide(c.Flags, groups)
	for _, s := range shares {
		if s.only == nil {
			r.text("It takes the " + strings.ToUpper(s.group) + ".")
		} else {
			r.text("It takes " + strings.Join(s.only, ", ") + " of the " + strings.ToUpper(s.group) + ".")
		}
	}
	r.macro("IP", "")
	r.macro("EX", "")
	r.text(strings.Join(c.Examples, "\n"))
	r.macro("EE", "")
	r.flags(own)
}
