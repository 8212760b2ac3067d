"""From an upload to the text files in it: through gzip, zip, spreadsheets and encodings."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO

from app.formats.errors import TooLargeError, UnreadableError, UnrecognisedError
from app.formats.limits import MAX_UNPACKED_BYTES, MAX_ZIP_ENTRIES

_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
_ON_TRUST_BYTES = 2**27  # more is only counted at first, so that refusing a huge file takes little memory
_SAMPLE_BYTES = 2**20
_MAX_LAYERS = 3  # a gzipped request that holds a zip of gzipped files
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)


class Unpacker:
    """Counts every byte and entry that it unpacks against the limits, whatever the archive declares."""

    def __init__(self) -> None:
        self.bytes_left = MAX_UNPACKED_BYTES
        self.entries_left = MAX_ZIP_ENTRIES

    def files(self, path: Path) -> Iterator[tuple[str, bytes]]:
        """Each file's name inside its archive (empty when there is none) and its bytes."""
        with path.open("rb") as file:
            try:
                yield from self._unpack("", file, 0)
            except _DAMAGED as error:
                raise UnreadableError("The archive is damaged or cut short. Pack and upload it again.") from error

    def _unpack(self, name: str, file: IO[bytes] | gzip.GzipFile, layer: int) -> Iterator[tuple[str, bytes]]:
        content = self._read(file)
        if not content.startswith((_GZIP, _ZIP)):
            yield name, content
        elif layer == _MAX_LAYERS:
            raise UnreadableError(f"Archives are nested more than {_MAX_LAYERS} deep. Unpack the file and try again.")
        elif content.startswith(_GZIP):
            yield from self._unpack(name, gzip.GzipFile(fileobj=io.BytesIO(content)), layer + 1)
        else:
            yield from self._unzip(name, content, layer + 1)

    def _unzip(self, name: str, content: bytes, layer: int) -> Iterator[tuple[str, bytes]]:
        self.entries_left -= content.count(b"PK\x01\x02")  # before zipfile builds an object for each
        if self.entries_left < 0:
            raise TooLargeError(f"The zip holds more than {MAX_ZIP_ENTRIES:,} files. Upload it in parts.")
        archive = zipfile.ZipFile(io.BytesIO(content))
        entries = sorted(archive.infolist(), key=lambda entry: entry.filename)
        if any(entry.flag_bits & 1 for entry in entries):
            raise UnreadableError("The zip has a password. Pack it again without one.")
        if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
            raise UnreadableError("The zip uses an uncommon compression. Pack it again with the default, deflate.")
        if "xl/workbook.xml" in archive.namelist():
            from app.formats.workbooks import sheets

            for entry in entries:
                self._read(archive.open(entry))
            yield from ((f"{name} {sheet}".strip(), text) for sheet, text in sheets(archive, content))
            return
        for entry in entries:
            inside = PurePosixPath(entry.filename)
            if not (entry.is_dir() or inside.name.startswith(".") or "__MACOSX" in inside.parts):
                yield from self._unpack(inside.name, archive.open(entry), layer)

    def _read(self, file: IO[bytes] | gzip.GzipFile) -> bytes:
        content, size = io.BytesIO(), 0
        while block := file.read(2**20):
            size += len(block)
            if size > self.bytes_left:
                raise TooLargeError(f"The file unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB. Upload it in parts.")
            if size <= _ON_TRUST_BYTES:
                content.write(block)
        self.bytes_left -= size
        if size <= _ON_TRUST_BYTES:
            return content.getvalue()
        content.close()
        file.seek(0)
        return file.read(size)


def to_utf8(content: bytes) -> bytes:
    if b"\0" not in content[:4096]:  # UTF-16 without a mark is valid UTF-8 too
        with suppress(UnicodeDecodeError):  # a guess can take a table's few accents for another encoding's
            return content if content.isascii() else content.decode("utf-8-sig").encode()
    import charset_normalizer

    guess = charset_normalizer.from_bytes(content[:_SAMPLE_BYTES]).best()
    if guess is None or str(guess).count("\0") > len(str(guess)) // 10:
        raise UnrecognisedError("The file is not text. Upload CSV, TSV, JSON or xlsx, as it is or in a gzip or a zip.")
    return content.decode(guess.encoding, "replace").lstrip("\ufeff").encode(errors="replace")
