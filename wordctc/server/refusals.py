"""Failures as OpenAI's API reports them, so that its clients raise the right exception."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response

from wordctc.errors import AudioError, InputError, UsageError

STATUS_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    503: {"Retry-After": "1"},
}


class Refusal(HTTPException):
    """An error response. `code` is for programs, and `param` names the field that was at fault."""

    def __init__(self, status: int, code: str | None, message: str, param: str | None = None):
        super().__init__(status, message, STATUS_HEADERS.get(status))
        self.code, self.param = code, param

    @staticmethod
    def of(error: Exception) -> "Refusal":
        """The refusal to send for `error`. The details of an internal failure are withheld."""
        match error:
            case Refusal():
                return error
            case HTTPException():
                refusal = Refusal(error.status_code, None, error.detail)
                refusal.headers = error.headers
                return refusal
            case AudioError():
                return Refusal(400, "invalid_audio", str(error), "file")
            case InputError():
                return Refusal(400, "invalid_value", str(error))
        return Refusal(500, None, "the server failed; its log has the cause")

    def body(self) -> dict[str, Any]:
        kind = "server_error" if self.status_code >= 500 else "invalid_request_error"
        error = {"message": self.detail, "type": kind, "param": self.param, "code": self.code}
        return {"error": error}


@contextmanager
def own_work() -> Iterator[None]:
    """Report bad input as a server error. Once the audio is read, only a model file can be bad."""
    try:
        yield
    except UsageError:  # an option that this model lacks
        raise
    except InputError as error:
        raise RuntimeError(str(error)) from error


async def refuse(_: HTTPConnection, error: Exception) -> Response:
    """The response to a failure, which also serves for a WebSocket that is not yet accepted."""
    refusal = Refusal.of(error)
    return JSONResponse(refusal.body(), refusal.status_code, refusal.headers)
