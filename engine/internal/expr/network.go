package expr

import (
	"encoding/binary"
	"net/netip"
	"strings"
)

// parseNetwork reads an address as the network of that address alone.
func parseNetwork(text string) (netip.Prefix, bool) {
	if strings.Contains(text, "/") {
		prefix, err := netip.ParsePrefix(text)
		return prefix, err == nil
	}
	address, err := netip.ParseAddr(text)
	return netip.PrefixFrom(address, address.BitLen()), err == nil
}

func checkNetwork(v Value) *Fault {
	if _, ok := parseNetwork(v.text()); !ok {
		return fault(BadAddress, "%s is no IP address or network, such as 10.0.0.1 or 10.0.0.0/8", skipOrMend, v)
	}
	return nil
}

func inNetwork(x []Value) Value {
	inner, _ := parseNetwork(x[0].text())
	outer, _ := parseNetwork(x[1].text())
	return truth(within(inner, outer) || within(unmapped(inner), unmapped(outer)))
}

// InNetwork is the name of that function.
const InNetwork = "inNetwork"

// AddressRanks places the first and the last address of a network. One that lies in another is within its
// ranks, but IPv6 addresses can share a place. A mapped address lies in networks of both kinds, and so has none.
func (v Value) AddressRanks() (first, last Rank) {
	const placed = 48 // bits of an IPv6 address
	network, ok := parseNetwork(v.text())
	if !ok || v.fault != nil || network.Addr().Is4In6() {
		return Rank{}, Rank{}
	}
	address := network.Masked().Addr().As16()
	start, free := uint64(binary.BigEndian.Uint32(address[12:])), 32-network.Bits()
	if network.Addr().Is6() {
		start, free = 1<<32+binary.BigEndian.Uint64(address[:])>>(64-placed), max(placed-network.Bits(), 0)
	}
	return Rank{float64(start), addressScale}, Rank{float64(start + 1<<free - 1), addressScale}
}

func within(inner, outer netip.Prefix) bool {
	return inner.Bits() >= outer.Bits() && outer.Contains(inner.Addr())
}

// unmapped reads ::ffff:10.0.0.1 as 10.0.0.1, which is how a dual-stack server logs it.
func unmapped(p netip.Prefix) netip.Prefix {
	const mappingBits = 96
	if !p.Addr().Is4In6() || p.Bits() < mappingBits {
		return p
	}
	return netip.PrefixFrom(p.Addr().Unmap(), p.Bits()-mappingBits)
}
