package reference

import (
	"fmt"
	"strings"
)

// Markdown is a page being written.
type Markdown struct{ strings.Builder }

// Block adds a heading or a paragraph.
func (m *Markdown) Block(text string) { fmt.Fprintf(m, "%s\n\n", text) }

// Table adds a table with one row for each item.
func Table[T any](m *Markdown, items []T, row func(T) []string, header ...string) {
	line := func(cells []string) {
		for _, cell := range cells {
			fmt.Fprintf(m, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
		}
		m.WriteString("|\n")
	}
	line(header)
	m.WriteString(strings.Repeat("|---", len(header)) + "|\n")
	for _, item := range items {
		line(row(item))
	}
	m.WriteString("\n")
}

// Code sets text as code.
func Code[T ~string](text T) string { return "`" + string(text) + "`" }

// Link points at a heading of the same page.
func Link(text, heading string) string {
	return fmt.Sprintf("[%s](#%s)", text, strings.ToLower(strings.ReplaceAll(heading, " ", "-")))
}

// Flags adds a table of flags.
func (m *Markdown) Flags(flags []Flag) {
	Table(m, flags, func(f Flag) []string {
		if f.Env != "" {
			f.Usage += " (" + Code(f.Env) + ")"
		}
		return []string{Code(f.synopsis()), f.Usage}
	}, "flag", "meaning")
}

// Command adds what there is to say of a command, and refers to groups for the flags that are theirs.
func (m *Markdown) Command(c Command, groups []Group) {
	m.Block(strings.TrimSpace(Sentence(c.Summary) + "\n" + c.About))
	m.Block("```sh\n# " + c.Usage + "\n" + strings.Join(c.Examples, "\n") + "\n```")
	own, shares := divide(c.Flags, groups)
	if len(own) > 0 {
		m.Flags(own)
	}
	var links []string
	for _, s := range shares {
		link := "the " + Link(strings.ToLower(s.group), s.group)
		if s.only != nil {
			link = "`" + strings.Join(s.only, "`, `") + "` of " + link
		}
		links = append(links, link)
	}
	if links != nil {
		m.Block("It takes " + strings.Join(links, "; ") + ".")
	}
}
