"""The bytes of a model: a zip of numpy arrays that holds its JSON and ONNX parts as bytes. Never a pickle."""

import io
import json
import zipfile
import zlib
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from models.errors import CorruptModelError

Parts = dict[str, NDArray[Any]]
Table = TypeVar("Table", bound=NamedTuple)


def pack(parts: Parts) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **parts)
    return buffer.getvalue()


def unpack(content: bytes) -> Parts:
    try:
        return dict(np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False))
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError) as error:
        raise CorruptModelError(f"The model cannot be unpacked: {error}") from error


def bytes_part(content: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(content, np.uint8)


def json_part(value: object) -> NDArray[np.uint8]:
    return bytes_part(json.dumps(value, allow_nan=False).encode())


def read_json(parts: Parts, name: str) -> Any:
    return json.loads(parts[name].tobytes())


def table_parts(name: str, table: NamedTuple) -> Parts:
    return {f"{name}/{field}": np.ascontiguousarray(array) for field, array in table._asdict().items()}


def read_table(parts: Parts, name: str, kind: type[Table]) -> Table:
    return kind._make(parts[f"{name}/{field}"] for field in kind._fields)
