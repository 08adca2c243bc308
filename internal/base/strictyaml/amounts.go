package strictyaml

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

var (
	sizeUnits = map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	}
	timeUnits = map[string]float64{"": float64(time.Second), "d": float64(24 * time.Hour), "w": float64(7 * 24 * time.Hour)}
)

// amount reads a positive number and one of units.
func amount(text string, units map[string]float64) (int64, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	unit := strings.TrimLeft(text, "0123456789.")
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	n *= units[strings.TrimSpace(unit)]
	return int64(n), err == nil && n >= 1 && n < math.MaxInt64
}

// ParseSize reads a positive number of bytes, such as 50MiB.
func ParseSize(text string) (int64, error) {
	if size, ok := amount(text, sizeUnits); ok {
		return size, nil
	}
	return 0, fmt.Errorf("%q is not a size; write one above zero, such as 500KiB, 50MiB or 2GB", text)
}

// ParseDuration reads a positive length of time, such as 90s, 1h30m or 7d. A bare number is seconds.
func ParseDuration(text string) (time.Duration, error) {
	if d, ok := amount(text, timeUnits); ok {
		return time.Duration(d), nil
	}
	if d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", ""))); err == nil && d > 0 {
		return d, nil
	}
	return 0, fmt.Errorf("%q is not a length of time; write one above zero, such as 90s, 10m, 2h or 7d", text)
}

// SizeText writes a number of bytes for a person.
func SizeText(size int64) string {
	n := float64(size)
	unit := "bytes"
	for _, next := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if n >= 1024 {
			n /= 1024
			unit = next
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", n), ".0") + " " + unit
}

// ParseCount reads a whole number, which may be zero.
func ParseCount(text string) (int, error) {
	n, err := strconv.ParseUint(strings.ReplaceAll(text, "_", ""), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not a count; write a whole number, such as 500", text)
	}
	return int(n), nil
}

// DurationText writes a length of time for a person.
func DurationText(d time.Duration) string {
	text := strings.Replace(d.String(), "m0s", "m", 1)
	return strings.Replace(text, "h0m", "h", 1)
}

// ReadAmount sets field from v with parse, such as ParseSize, if v is given.
func ReadAmount[T any](v Value, field *T, parse func(string) (T, error)) error {
	if !v.Given() {
		return nil
	}
	text, err := v.Text()
	if err != nil {
		return err
	}
	*field, err = parse(text)
	if err != nil {
		return v.Errorf("%v", err)
	}
	return nil
}
