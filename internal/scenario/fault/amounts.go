package fault

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The suggested fixes for a duration or a size that does not parse.
const (
	DurationFix = "give a number and a unit, such as 500ms, 30s or 2m"
	SizeFix     = "give a number of bytes, or one with a unit such as 64KiB or 1MiB"
)

func parseDelay(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, notA("duration", text)
	}
	return d, nil
}

var amount = regexp.MustCompile(`^(\d+(?:\.\d+)?)(\D*)$`)

// parseAmount multiplies a number by its unit. Unit names are case-insensitive.
func parseAmount(text string, units map[string]float64) (float64, bool) {
	parts := amount.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return 0, false
	}
	n, err := strconv.ParseFloat(parts[1], 64)
	unit, known := units[parts[2]]
	return n * unit, err == nil && known && n*unit < 1<<60
}

func parsePercent(text string) (float64, error) {
	if n, ok := parseAmount(text, map[string]float64{"%": 1}); ok && n <= 100 {
		return n, nil
	}
	return 0, notA("percentage", text)
}

// parseRate does not accept "mbps", which means bits to most people but bytes to tc.
func parseRate(text string) (int64, error) {
	units := map[string]float64{"bit": 1, "kbit": 1e3, "mbit": 1e6, "gbit": 1e9}
	if n, ok := parseAmount(strings.TrimSuffix(text, "/s"), units); ok && n >= 1 {
		return int64(n), nil
	}
	return 0, notA("rate in a known unit and range", text)
}

// sizeUnits are the units that head -c accepts.
var sizeUnits = map[string]float64{
	"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
}

// ParseSize reads the SIZE of "after SIZE".
func ParseSize(text string) (int64, error) {
	if n, ok := parseAmount(text, sizeUnits); ok && n >= 1 {
		return int64(n), nil
	}
	return 0, notA("size in a known unit and range", text)
}

func notA(what, text string) error {
	const longest = 200
	if len(text) > longest {
		return fmt.Errorf("%q... is not a %s", strings.ToValidUTF8(text[:longest], ""), what)
	}
	return fmt.Errorf("%q is not a %s", text, what)
}
