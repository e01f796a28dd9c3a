package web

import (
	"encoding"
	"encoding/json"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tenet-kb/tenet/internal/catalog"
	"github.com/tenet-kb/tenet/internal/cell"
	"github.com/tenet-kb/tenet/transport"
)

// fields are a request's, each as JSON.
type fields map[string]json.RawMessage

// parameters splits a URL's into the fields of the route's request, and its extras.
// It refuses what it does not know, so that a misspelt one cannot be ignored.
func (x *exchange) parameters() (fields, url.Values, error) {
	given, err := url.ParseQuery(x.request.URL.RawQuery)
	if err != nil {
		return nil, nil, transport.Errorf(transport.CodeMalformed, "%w: percent-encode each parameter, as curl -G --data-urlencode does", err)
	}
	known, request, extras, params := catalog.Fields(x.route.Request), fields{}, url.Values{}, fields{}
	_, takesParams := known["params"]
	for _, name := range slices.Sorted(maps.Keys(given)) {
		values := given[name]
		if slices.ContainsFunc(values, func(value string) bool { return !utf8.ValidString(value) }) {
			return nil, nil, transport.Errorf(transport.CodeSyntax, "the parameter %.64q is not UTF-8 text: convert it", name)
		}
		field, isField := known[name]
		switch {
		case slices.ContainsFunc(x.route.extras, func(p parameter) bool { return p.Name == name }):
			extras[name] = values
		case takesParams && name == "params" && len(values) == 1 && strings.HasPrefix(values[0], "{"):
			if err := params.bindAll(values[0]); err != nil {
				return nil, nil, err
			}
		case takesParams && (name == "param" || name == "params" || strings.HasPrefix(name, "params[") || strings.HasPrefix(name, "params.")):
			if err := params.bind(name, values); err != nil {
				return nil, nil, err
			}
		case isField:
			if request[name], err = fieldValue(name, field.Type, values); err != nil {
				return nil, nil, err
			}
		default:
			names := slices.Collect(maps.Keys(known))
			for _, extra := range x.route.extras {
				names = append(names, extra.Name)
			}
			slices.Sort(names)
			return nil, nil, transport.Errorf(transport.CodeMalformed, "the parameter %.64q is unknown: this route takes [%s]", name, strings.Join(names, ", "))
		}
	}
	if len(params) > 0 {
		request["params"], err = transport.Marshal(params)
	}
	return request, extras, err
}

// bindAll reads params={"who":"Bo"}, as on the wire. Only this can give a symbol that a cell would take for a number.
func (f fields) bindAll(object string) error {
	var given fields
	if err := json.Unmarshal([]byte(object), &given); err != nil {
		return transport.Errorf(transport.CodeSyntax, `the parameter params is no JSON object: write params={"who":"Bo"}, or param=who=Bo`)
	}
	for variable, value := range given {
		if err := f.give(variable, value); err != nil {
			return err
		}
	}
	return nil
}

func (f fields) give(variable string, value json.RawMessage) error {
	if f[variable] != nil {
		return transport.Errorf(transport.CodeMalformed, "the variable %.64q is given two values: give it one", variable)
	}
	f[variable] = value
	return nil
}

// bind reads param=who=Bo, params[who]=Bo or params.who=Bo. The value is a cell, and is never parsed.
func (f fields) bind(parameter string, values []string) error {
	for _, value := range values {
		variable, bracketed := strings.CutSuffix(strings.TrimPrefix(parameter, "params["), "]")
		if name, dotted := strings.CutPrefix(parameter, "params."); dotted {
			variable = name
		} else if !bracketed {
			var found bool
			if variable, value, found = strings.Cut(value, "="); !found {
				return transport.Errorf(transport.CodeMalformed, "the parameter %.64q names no variable: write param=who=Bo, or params[who]=Bo", parameter)
			}
		}
		item, err := flatValue(cell.Read(value))
		if err != nil {
			return err
		}
		if err := f.give(variable, item); err != nil {
			return err
		}
	}
	return nil
}

func fieldValue(name string, t reflect.Type, values []string) (json.RawMessage, error) {
	if t.Kind() != reflect.Slice {
		if len(values) > 1 {
			return nil, transport.Errorf(transport.CodeMalformed, "the parameter %s is given twice: give it once", name)
		}
		return scalarValue(name, t, values[0])
	}
	if t.Elem().Kind() == reflect.String { // Names hold no commas, as sentences can.
		values = strings.Split(strings.Join(values, ","), ",")
	}
	items := make([]json.RawMessage, len(values))
	for i, value := range values {
		var err error
		if items[i], err = scalarValue(name, t.Elem(), value); err != nil {
			return nil, err
		}
	}
	return transport.Marshal(items)
}

func scalarValue(name string, t reflect.Type, value string) (json.RawMessage, error) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch zero := reflect.Zero(t); {
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
	case t.Kind() == reflect.Bool:
		flag, err := strconv.ParseBool(value)
		if err != nil && value != "" {
			return nil, transport.Errorf(transport.CodeMalformed, "the parameter %s is %.64q: make it true or false", name, value)
		}
		return transport.Marshal(flag || value == "")
	case zero.CanInt(), zero.CanUint():
		number, err := strconv.ParseUint(value, 10, 63)
		if err != nil {
			return nil, transport.Errorf(transport.CodeMalformed, "the parameter %s is %.64q: make it a whole number, 0 or more", name, value)
		}
		return transport.Marshal(number)
	}
	return transport.Marshal(value)
}

// decode reads the fields as the service would.
func (f fields) decode(into any) error {
	body, err := transport.Marshal(f)
	if err != nil {
		return err
	}
	return transport.Decode(body, into)
}
