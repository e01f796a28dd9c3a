package engine

import "fmt"

// Class is how firmly something is stated or believed.
type Class uint8

// The two classes, weaker first.
const (
	Default Class = iota
	Monotonic
)

func (c Class) String() string {
	if c == Monotonic {
		return "monotonic"
	}
	return "default"
}

// MarshalText spells the class as String does.
func (c Class) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads "default" or "monotonic". Empty text means default.
func (c *Class) UnmarshalText(text []byte) error {
	switch string(text) {
	case "default", "":
		*c = Default
	case "monotonic":
		*c = Monotonic
	default:
		return fmt.Errorf("strength %q is unknown: use \"default\" or \"monotonic\"", text)
	}
	return nil
}
