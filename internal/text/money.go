package text

import "strconv"

// Money writes an amount with two decimals, or with enough to show that it is not nothing.
func Money(amount float64) string {
	decimals := 2
	for least := 0.01; amount > 0 && amount < least && decimals < 9; least /= 10 {
		decimals++
	}
	if decimals > 2 {
		decimals++
	}
	return strconv.FormatFloat(amount, 'f', decimals, 64)
}
