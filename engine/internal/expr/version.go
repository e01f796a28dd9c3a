package expr

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/google/osv-scalibr/semantic"
	"golang.org/x/mod/semver"
)

// MaxVersionBytes bounds a version. Longer text is none.
const MaxVersionBytes = 256

// scheme is a way to order versions.
type scheme struct {
	name string
	// ecosystem is the scheme's name in the semantic library. It is empty for semantic versions, some of which that misorders.
	ecosystem string
	// shape says what is a version, since the library orders any text.
	shape   *regexp.Regexp
	example string
}

// schemes are by lower-case name: their own, and those that OSV gives to the ecosystems that use them.
var schemes = func() map[string]*scheme {
	all := map[string]*scheme{}
	add := func(names, ecosystem, example, shape string) {
		s := &scheme{name: strings.Split(names, ",")[0], ecosystem: ecosystem, example: example, shape: regexp.MustCompile("^(?:" + shape + ")$")}
		for name := range strings.SplitSeq(names, ",") {
			all[name] = s
		}
	}
	add("semver,npm,go,cargo,crates.io,hex,swifturl,bitnami", "", "1.2.3-rc.1", `v?\d.*`)
	add("pypi", "PyPI", "1.2rc1",
		`(?i)v?(\d+!)?\d+(\.\d+)*([-_.]?(a|b|c|rc|alpha|beta|pre|preview)[-_.]?\d*)?(-\d+|[-_.]?(post|rev|r)[-_.]?\d*)?([-_.]?dev[-_.]?\d*)?(\+[a-z\d]+([-_.][a-z\d]+)*)?`)
	add("maven", "Maven", "1.2.3.Final", `[\w.+-]*\d[\w.+-]*`)
	add("nuget", "NuGet", "1.2.3.4-beta", `\d+(\.\d+){0,3}(-[\dA-Za-z.-]+)?(\+[\dA-Za-z.-]+)?`)
	add("rubygems", "RubyGems", "1.2.3.pre1", `\d+(\.[\dA-Za-z]+)*(-[\dA-Za-z-]+(\.[\dA-Za-z-]+)*)?`)
	add("deb,debian,ubuntu", "Debian", "1:1.2.3-1~deb12u1", `\d+:\d[\dA-Za-z.+~:-]*|\d[\dA-Za-z.+~-]*`)
	add("rpm,red hat,almalinux,rocky linux,suse,opensuse,mageia,openeuler,photon os,azure linux", "Red Hat", "1:1.2.3-1.el9",
		`(\d+:)?[\w.+~^]*\d[\w.+~^-]*`)
	add("apk,alpine,alpaquita,wolfi,chainguard,minimos,bellsoft hardened containers", "Alpine", "1.2.3_rc1-r0",
		`\d+(\.\d+)*[a-z]?(_(alpha|beta|pre|rc|cvs|svn|git|hg|p)\d*)*(~[\da-f]+)?(-r\d+)?`)
	return all
}()

// schemeOf leaves out the release that OSV puts after a colon, as in Debian:12.
func schemeOf(v Value) *scheme {
	name, _, _ := strings.Cut(v.text(), ":")
	return schemes[strings.ToLower(name)]
}

func checkScheme(v Value) *Fault {
	if schemeOf(v) != nil {
		return nil
	}
	return fault(BadVersion, "%s is no version scheme",
		"use semver, npm, go, pypi, maven, cargo, nuget, rubygems, deb, rpm or apk, or leave other schemes out with (test (valid EXPR)), where EXPR is this expression", v)
}

func checkVersionText(v Value) *Fault {
	if !v.isDecimal() {
		return nil
	}
	return fault(BadVersion, "%s is a decimal number, which is no version, since 1.10 and 1.1 are one number",
		"state it as a symbol, between bars, or declare its column a symbol with set/table", v)
}

// version is parsed text. The one with neither semver nor parsed is 0, which is below all others.
type version struct {
	*scheme
	semver string
	parsed semantic.Version
}

var (
	versions        memo[*version]
	dottedQualifier = regexp.MustCompile(`\.([A-Za-z]+(?:\d|$))`)
)

func toVersion(x []Value) Value { return schemeOf(x[0]).read(x[1]) }

func (s *scheme) read(v Value) Value {
	if f := checkVersionText(v); f != nil {
		return bad(f)
	}
	v.version = versions.get(s.name, v.text(), func(text string) (*version, int) {
		if s.ecosystem == "" {
			return s.parse(text), 64 + len(text)
		}
		return s.parse(text), 128 + 16*len(text)
	})
	if v.version == nil {
		return bad(fault(BadVersion, "%s is no "+s.name+" version, such as "+s.example,
			"correct the fact, or leave such values out with (test (valid (version "+s.name+" ?v)))", v))
	}
	return v
}

func (s *scheme) parse(text string) *version {
	switch {
	case text == "0":
		return &version{scheme: s}
	case len(text) > MaxVersionBytes || !s.shape.MatchString(text):
		return nil
	case s.ecosystem == "":
		if text = "v" + strings.TrimPrefix(text, "v"); !semver.IsValid(text) {
			return nil
		}
		return &version{scheme: s, semver: text}
	case s.name == "maven":
		text = dottedQualifier.ReplaceAllString(text, "-$1") // as Maven has since 3.8.7, and the library does not
	case s.name == "rubygems":
		text = strings.ReplaceAll(text, "-", ".pre.") // as Gem::Version does, and the library does not
	}
	parsed, err := semantic.Parse(text, s.ecosystem)
	if err != nil {
		return nil
	}
	return &version{scheme: s, parsed: parsed}
}

// compareVersions reads a plain term in the scheme of the version beside it.
func compareVersions(a, b Value) (int, *Fault) {
	if a.version == nil {
		a = b.version.read(a)
	} else if b.version == nil {
		b = a.version.read(b)
	}
	if f := cmp.Or(a.fault, b.fault); f != nil {
		return 0, f
	}
	switch v, w := a.version, b.version; {
	case v.scheme != w.scheme:
		return 0, fault(BadVersion, "%s is a "+v.name+" version and %s a "+w.name+" one, which have no order", "give both the same scheme", a, b)
	case v.parsed != nil && w.parsed != nil:
		order, _ := v.parsed.Compare(w.parsed) // fails only across ecosystems
		return order, nil
	case v.parsed != nil:
		return 1, nil
	case w.parsed != nil:
		return -1, nil
	default:
		return semver.Compare(v.semver, w.semver), nil // which puts the empty text first
	}
}
