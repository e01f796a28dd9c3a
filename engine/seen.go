package engine

// Seen names the contexts that one sees, and that have premises.
func (v *Value) Seen(context string) (names []string) {
	for _, seen := range v.store.Seen(v.context(context)) {
		names = append(names, v.dict.Text(seen.Name))
	}
	return names
}
