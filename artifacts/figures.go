package artifacts

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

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

// points keeps a digit that is not zero, so that a bound near zero shows which side it is on.
func points(difference float64) string {
	p, decimals := 100*difference, 1
	if p != 0 {
		decimals = max(1, -int(math.Floor(math.Log10(math.Abs(p)))))
	}
	return strconv.FormatFloat(p, 'f', decimals, 64)
}

func signedPoints(difference float64) string {
	if difference > 0 {
		return "+" + points(difference)
	}
	return points(difference)
}

// pValue rounds down, so that the figure stays on its side of 0.05.
func pValue(p float64) string {
	if p < 0.001 {
		return "p < 0.001"
	}
	return fmt.Sprintf("p = %.3f", math.Floor(p*1000+1e-9)/1000)
}

func (e Estimate) rate() string {
	if e.Value == nil {
		return "unavailable"
	}
	return percent(*e.Value)
}

func (e Estimate) interval() string {
	if e.Low == nil || e.High == nil {
		return "unavailable"
	}
	return percent(*e.Low) + " to " + percent(*e.High)
}

func elapsed(ms float64) string {
	switch {
	case ms < 1000:
		return fmt.Sprintf("%.0fms", ms)
	case ms < 60_000:
		return fmt.Sprintf("%.1fs", ms/1000)
	}
	return (time.Duration(math.Round(ms/1000)) * time.Second).String()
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

// cells gives the base, the new figure and the change from one to the other.
func (s Shift) cells(format func(float64) string) []string {
	cells := []string{"-", "-", "-"}
	if s.Base != nil {
		cells[0] = format(*s.Base)
	}
	if s.New != nil {
		cells[1] = format(*s.New)
	}
	if s.Base != nil && s.New != nil {
		if change := 100 * (*s.New - *s.Base) / math.Abs(*s.Base); math.Abs(change) < 1e9 {
			cells[2] = fmt.Sprintf("%+.1f%%", change)
		}
	}
	return cells
}
