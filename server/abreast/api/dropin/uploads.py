"""Takes in a form with one large file, which goes to disk as it comes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import BinaryIO

from python_multipart.exceptions import FormParserError
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from abreast.api.dropin.fields import grouped
from abreast.api.operations.usage import Figure
from abreast.api.rest.body import body_chunks
from abreast.api.service import Service
from abreast.errors import BusyError, InputError

_MOST_FIELDS, _LONGEST_FIELD = 200, 16 << 10
_RETRY_SECONDS = 10


@asynccontextmanager
async def receive_upload(
    service: Service, request: Request
) -> AsyncIterator[tuple[BinaryIO, dict[str, object]]]:
    """The file and the other fields. The upload keeps its place until the block ends."""
    settings, form = service.settings, FormData()
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InputError("invalid_request", "the body must be sent as multipart/form-data")
    problem = f"the server is working on {settings.max_recordings} recordings, which is its limit"
    refusal = partial(BusyError, "overloaded", problem, _RETRY_SECONDS)
    with service.usage.within(Figure.UPLOADS, settings.max_recordings, refusal):
        chunks = body_chunks(request, settings.max_upload_bytes, settings.stall_seconds)
        parser = MultiPartParser(
            request.headers, chunks, max_files=1, max_fields=_MOST_FIELDS, max_part_size=_LONGEST_FIELD
        )
        try:
            form = await parser.parse()
            if not isinstance(upload := form.get("file"), UploadFile):
                raise InputError("invalid_request", "the form needs a file, in the field named file")
            fields = [(name.removesuffix("[]"), value) for name, value in form.multi_items()]
            yield upload.file, grouped(each for each in fields if each[1] is not upload)
        except (MultiPartException, FormParserError) as error:
            cause = error.message if isinstance(error, MultiPartException) else error
            raise InputError("invalid_request", f"the form cannot be read: {cause}") from None
        finally:
            await form.close()
