package wire

import (
	"encoding/binary"
	"errors"
)

// A Message is a *Plan or a *Report. It lists its fields once, for both directions.
type Message interface{ fields(*codec) }

// Encode returns the bytes of m.
func Encode(m Message) []byte {
	c := codec{}
	m.fields(&c)
	return c.data
}

// Decode fills m from the result of Encode.
func Decode(data []byte, m Message) error {
	c := codec{data: data, decoding: true}
	m.fields(&c)
	if c.broken || len(c.data) > 0 {
		return errors.New("malformed sandbox message")
	}
	return nil
}

type codec struct {
	data     []byte
	decoding bool
	broken   bool
}

func number(c *codec, n *int64) {
	if !c.decoding {
		c.data = binary.AppendVarint(c.data, *n)
	} else if value, size := binary.Varint(c.data); size > 0 {
		*n, c.data = value, c.data[size:]
	} else {
		c.broken = true
	}
}

// length carries a count of things that take at least a byte each.
func length(c *codec, known int) int {
	n := int64(known)
	number(c, &n)
	if c.decoding && (c.broken || n < 0 || n > int64(len(c.data))) {
		c.broken = true
		return 0
	}
	return int(n)
}

func flag(c *codec, b *bool) {
	var n int64
	if *b {
		n = 1
	}
	number(c, &n)
	*b = n != 0
}

func text[S ~string](c *codec, s *S) {
	if n := length(c, len(*s)); c.decoding {
		*s, c.data = S(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *s...)
	}
}

func list[T any](c *codec, items *[]T, item func(*codec, *T)) {
	if n := length(c, len(*items)); c.decoding && n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		item(c, &(*items)[i])
	}
}
