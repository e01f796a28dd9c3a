package web

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/tenet-kb/tenet/transport"
)

const mediaJSON = "application/json"

// response gives up on a client that stops reading, however long the whole reply takes.
type response struct {
	writer  http.ResponseWriter
	control *http.ResponseController
	// begun says that it is too late for an error's status.
	begun bool
}

func newResponse(w http.ResponseWriter) *response {
	return &response{writer: w, control: http.NewResponseController(w)}
}

func (r *response) Header() http.Header { return r.writer.Header() }

func (r *response) Write(data []byte) (int, error) {
	r.begun = true
	if err := r.control.SetWriteDeadline(time.Now().Add(slowClient)); err != nil {
		return 0, err
	}
	return r.writer.Write(data)
}

// sendJSON sends a body that is already encoded.
func (r *response) sendJSON(body []byte) error {
	r.Header().Set("Content-Type", mediaJSON)
	_, err := r.Write(append(body, '\n'))
	return err
}

func (r *response) send(reply any) error {
	body, err := transport.Marshal(reply)
	if err != nil {
		return err
	}
	return r.sendJSON(body)
}

// statusError is a refusal whose HTTP status says more than its code does.
type statusError struct {
	error
	status int
}

func (s statusError) Unwrap() error { return s.error }

func withStatus(status int, err error) error { return statusError{err, status} }

// statuses has the codes that do not mean that the request is wrong.
var statuses = map[transport.Code]int{
	transport.CodeForbidden:        http.StatusForbidden,
	transport.CodeNotFound:         http.StatusNotFound,
	transport.CodeRevisionMismatch: http.StatusConflict,
	transport.CodeCondition:        http.StatusConflict,
	transport.CodeDoubtful:         http.StatusConflict,
	transport.CodeLimit:            http.StatusUnprocessableEntity,
	transport.CodeOverloaded:       http.StatusTooManyRequests,
	transport.CodeInternal:         http.StatusInternalServerError,
	transport.CodeUnavailable:      http.StatusServiceUnavailable,
}

func statusOf(err error) int {
	if s, ok := errors.AsType[statusError](err); ok {
		return s.status
	}
	if err == nil {
		return http.StatusOK
	}
	return cmp.Or(statuses[transport.AsError(err).Code], http.StatusBadRequest)
}

func refuse(w http.ResponseWriter, err error) {
	failure, status := transport.AsError(err), statusOf(err)
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="tenet", charset="UTF-8"`)
	}
	if failure.Retryable {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", mediaJSON)
	w.WriteHeader(status)
	_ = newResponse(w).send(transport.ErrorReply{Error: failure}) // There is nobody left to tell.
}
