package render

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"evalctl/artifacts"
)

// Figures read here as they do in report.md; a test holds the two together.

const unavailable = "unavailable"

// percent never rounds to none or all, which would hide the one case that differs.
func percent(share float64) string {
	switch {
	case 0 < share && share < 0.001:
		return "<0.1%"
	case 0.999 < share && share < 1:
		return ">99.9%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

func rate(e artifacts.Estimate) string {
	if e.Value == nil {
		return unavailable
	}
	return percent(*e.Value)
}

func interval(e artifacts.Estimate) string {
	if e.Low == nil || e.High == nil {
		return unavailable
	}
	return percent(*e.Low) + " to " + percent(*e.High)
}

func elapsed[T int64 | float64](ms T) string {
	switch ms := float64(ms); {
	case ms < 1000:
		return fmt.Sprintf("%.0fms", ms)
	case ms < 60_000:
		return fmt.Sprintf("%.1fs", ms/1000)
	default:
		return (time.Duration(math.Round(ms/1000)) * time.Second).String()
	}
}

// quantity gives a metric six digits, and a count such as tokens all of its own.
func quantity(x float64) string {
	if size := math.Abs(x); 1e5 <= size && size < 1e15 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.6g", x)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

func countCells(c artifacts.Counts) []string {
	return []string{strconv.Itoa(c.Pass), strconv.Itoa(c.Fail), strconv.Itoa(c.Error)}
}

func shiftRow(title string, s artifacts.Shift, format func(float64) string) []string {
	row := []string{title, "-", "-", "-"}
	if s.Base != nil {
		row[1] = format(*s.Base)
	}
	if s.New != nil {
		row[2] = format(*s.New)
	}
	if s.Base != nil && s.New != nil {
		if change := 100 * (*s.New - *s.Base) / math.Abs(*s.Base); math.Abs(change) < 1e9 {
			row[3] = fmt.Sprintf("%+.1f%%", change)
		}
	}
	return row
}
