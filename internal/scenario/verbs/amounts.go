package scenarios

import (
	"strconv"
	"strings"
	"time"

	"github.com/twomachine/twomachine/internal/lab/fault"
	"github.com/twomachine/twomachine/internal/text/screen"
)

const durationFix = fault.DurationFix

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, notA("duration above zero", text)
	}
	return d, nil
}

type dimensions struct{ columns, rows int }

func parseDimensions(text string) (dimensions, error) {
	first, second, _ := strings.Cut(text, "x")
	columns, _ := strconv.Atoi(first)
	rows, _ := strconv.Atoi(second)
	if min(columns, rows) < 1 || max(columns, rows) > screen.MaxSide {
		return dimensions{}, notA("terminal's size", text)
	}
	return dimensions{columns, rows}, nil
}
