package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
	"evalctl/cmd/internal/envelope"
)

// pager cuts a list into pages. A cursor is the id of the last item seen, so it stays true while
// items are added in front.
type pager struct {
	limit  int // 0 is all
	cursor string
}

func (p *pager) flags(what string) []cli.Flag {
	return []cli.Flag{
		cmdline.Parsed(&p.limit, "limit", "list at most `N` "+what, cmdline.AtLeast(1)),
		cmdline.String(&p.cursor, "cursor", "continue a list from `CURSOR`, which is meta.pagination.next_cursor"),
	}
}

// asked reports whether there is a limit or a cursor.
func (p *pager) asked() bool { return *p != pager{} }

func paginate[T any](c *call, p pager, items []T, id func(T) string) ([]T, error) {
	page := &envelope.Pagination{Total: len(items), Limit: p.limit, Cursor: p.cursor}
	if p.cursor != "" {
		i := slices.IndexFunc(items, func(item T) bool { return id(item) == p.cursor })
		if i < 0 {
			return nil, diag.Usage.Errorf("--cursor %q is not in the list", p.cursor).Hintf("start again without --cursor")
		}
		items = items[i+1:]
	}
	truncated := &envelope.Truncated{}
	if p.limit > 0 && len(items) > p.limit {
		truncated.ByLimit, truncated.Omitted = true, len(items)-p.limit
		items = items[:p.limit]
		page.HasMore, page.NextCursor = true, id(items[p.limit-1])
	}
	c.answer.Meta.Pagination, c.answer.Meta.Truncated = page, truncated
	return items, nil
}

// suggestNextPage suggests this command again with the next cursor, if the list goes on.
func (c *call) suggestNextPage() {
	page := c.answer.Meta.Pagination
	if page.HasMore {
		c.suggestArgs("the next page", append(c.line.rewritten(c.verb.name, "cursor"), "--cursor", page.NextCursor))
	}
}
