package report

import (
	"fmt"
)

// number rounds to a whole number, and groups the digits by thousands.
func number[T int | float64](n T) string { return grouped(fmt.Sprintf("%.0f", float64(n))) }

func grouped(digits string) string {
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// counted returns a number with its noun, such as "1 row" or "2 rows".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// percent formats a share. One above zero is never shown as 0%.
func percent(share float64) string {
	if 0 < share && share < 0.005 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}
