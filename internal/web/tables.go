package web

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cell"
	"github.com/tenet-kb/tenet/transport"
)

const (
	mediaCSV = "text/csv"
	// tablePage is how many answers are asked for at a time.
	tablePage = 5000
)

// table spells answers in one format.
type table interface {
	start(variables []string) (mediaType string, text []byte)
	add(text []byte, answer engine.Answer) ([]byte, error)
	end() string
}

// sendTable sends all the pages of a query as one body, holding one at a time.
func (x *exchange) sendTable(ctx context.Context, request fields, format table) error {
	if request["count"] != nil {
		return transport.Errorf(transport.CodeMalformed, "a count is no table: leave out count, or format")
	}
	left, _ := strconv.Atoi(string(request["limit"])) // With none, it is 0.
	limited := left > 0
	for first := true; ; first = false {
		if limited {
			request["limit"] = strconv.AppendInt(nil, int64(min(left, tablePage)), 10)
		}
		var page client.Page
		reply, err := x.read(ctx, request)
		if err == nil {
			page, err = transport.DecodeReply[client.Page](reply)
		}
		if err != nil {
			return err
		}
		var text []byte
		if first {
			text = x.startTable(page, format)
		}
		for _, answer := range page.Answers {
			if text, err = format.add(text, answer); err != nil {
				return err
			}
		}
		left -= len(page.Answers)
		last := page.Cursor == "" || limited && left <= 0
		if last {
			text = append(text, format.end()...)
		}
		if _, err := x.response.Write(text); err != nil || last {
			return err
		}
		request["cursor"] = strconv.AppendQuoteToASCII(nil, page.Cursor)
	}
}

// startTable puts in headers what a table has no place for.
func (x *exchange) startTable(page client.Page, format table) []byte {
	mediaType, text := format.start(page.Variables)
	header := x.response.Header()
	header.Set("Content-Type", mediaType)
	header.Set("Tenet-Revision", strconv.FormatUint(page.Revision, 10))
	header.Set("Tenet-Total", strconv.Itoa(page.Total))
	addWarnings(header, page.Warnings)
	return text
}

func addWarnings(header http.Header, warnings []engine.Warning) {
	const most, longest = 5, 300
	for _, warning := range warnings[:min(len(warnings), most)] {
		header.Add("Tenet-Warning", strconv.QuoteToASCII(warning.Message[:min(len(warning.Message), longest)]))
	}
}

type csvTable struct {
	variables []string
	// selected leaves out the columns that say how an answer holds.
	selected bool
}

func (t *csvTable) row(text []byte, cells []string) []byte {
	if t.selected {
		cells = cells[:len(t.variables)]
	}
	return cell.AppendRow(text, cells...)
}

func (t *csvTable) start(variables []string) (string, []byte) {
	t.variables = variables
	return mediaCSV + "; charset=utf-8", t.row(nil, cell.AnswerHeader(variables))
}

func (t *csvTable) add(text []byte, answer engine.Answer) ([]byte, error) {
	return t.row(text, cell.Answer(t.variables, answer)), nil
}

func (*csvTable) end() string { return "" }

// rowsTable is an array of flat objects, whose keys are in the order of the variables.
type rowsTable struct {
	variables []string
	rows      int
}

func (t *rowsTable) start(variables []string) (string, []byte) {
	t.variables = variables
	return mediaJSON, []byte("[")
}

func (t *rowsTable) add(text []byte, answer engine.Answer) ([]byte, error) {
	if t.rows > 0 {
		text = append(text, ',')
	}
	t.rows++
	text = append(text, "\n{"...)
	for i, name := range t.variables {
		pair, err := flatPair(name, answer.Bindings[name])
		if err != nil {
			return nil, err
		}
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, pair...)
	}
	if answer.Contested {
		if len(t.variables) > 0 {
			text = append(text, ',')
		}
		mark := "contested"
		for slices.Contains(t.variables, mark) {
			mark = "_" + mark
		}
		text = append(text, `"`+mark+`":true`...)
	}
	return append(text, '}'), nil
}

func (*rowsTable) end() string { return "\n]\n" }

// flatPair spells "name":value.
func flatPair(name string, term sentence.Expr) ([]byte, error) {
	value, err := flatValue(term)
	if err != nil {
		return nil, err
	}
	key, err := transport.Marshal(name)
	return slices.Concat(key, []byte(":"), value), err
}

// flatValue is a JSON number, with every digit, or else a JSON string.
func flatValue(term sentence.Expr) (json.RawMessage, error) {
	if term.Kind() == sentence.KindNumber {
		return json.RawMessage(term.Text()), nil
	}
	return transport.Marshal(term.Text())
}
