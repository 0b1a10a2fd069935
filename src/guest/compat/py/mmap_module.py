"""Memory maps, as copies of a file's bytes that follow its changes and write their own through to it."""

import operator
import os

import _draftrun

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

ACCESS_DEFAULT, ACCESS_READ, ACCESS_WRITE, ACCESS_COPY = range(4)
PROT_READ, PROT_WRITE, PROT_EXEC = 1, 2, 4
MAP_SHARED, MAP_PRIVATE, MAP_ANON, MAP_ANONYMOUS, MAP_POPULATE = 1, 2, 32, 32, 0x8000
MADV_NORMAL, MADV_RANDOM, MADV_SEQUENTIAL, MADV_WILLNEED, MADV_DONTNEED = range(5)
PAGESIZE = ALLOCATIONGRANULARITY = 4096
error = OSError


class mmap:
    _contents: bytearray | None = None
    _fd = -1
    _writes_through = False
    # What the file held when a writable view was handed out, so that only the view's own changes go back.
    _before_view: bytearray | None = None
    _views = 0

    def __init__(
        self,
        fileno: int,
        length: int,
        flags: int = MAP_SHARED,
        prot: int = PROT_READ | PROT_WRITE,
        access: int = ACCESS_DEFAULT,
        offset: int = 0,
        *,
        trackfd: bool = True,
    ) -> None:
        if length < 0 or offset < 0:
            raise OverflowError(f"memory mapped {'length' if length < 0 else 'offset'} must be positive")
        if access != ACCESS_DEFAULT and (flags, prot) != (MAP_SHARED, PROT_READ | PROT_WRITE):
            raise ValueError("mmap can't specify both access and flags, prot.")
        self._offset, self._position = offset, 0
        self._read_only = access == ACCESS_READ or not prot & PROT_WRITE
        self._is_private = access == ACCESS_COPY or bool(flags & MAP_PRIVATE)
        if fileno == -1:
            self._contents = bytearray(length)
            return
        size = os.fstat(fileno).st_size
        if length == 0 and size == 0:
            raise ValueError("cannot mmap an empty file")
        if length == 0 and offset >= size:
            raise ValueError("mmap offset is greater than file size")
        if offset + length > size:
            raise ValueError("mmap length is greater than file size")
        writes_through = not self._read_only and not self._is_private
        try:
            contents = bytearray(os.pread(fileno, length or size - offset, offset))
            if writes_through:
                os.pwrite(fileno, b"", offset)
        except OSError as failure:
            # A descriptor that is open in the wrong mode.
            raise PermissionError(13, os.strerror(13)) if failure.errno == 9 else failure from None
        self._contents, self._fd, self._writes_through = contents, os.dup(fileno), writes_through
        self._note_file_state()

    def _note_file_state(self) -> None:
        self._changed_at = os.fstat(self._fd).st_ctime_ns
        self._changes_seen = _draftrun.file_changes()

    def _follow_file(self, contents: bytearray) -> None:
        """The count costs no call to the kernel, and the time spares the read if another file changed."""
        if self._fd == -1 or self._is_private or self._changes_seen == _draftrun.file_changes():
            return
        changed_at = self._changed_at
        self._note_file_state()
        if changed_at != self._changed_at:
            self._write_back_views(contents)
            self._copy_in(contents, 0, os.pread(self._fd, len(contents), self._offset))

    def _copy_in(self, contents: bytearray, start: int, data: bytes) -> None:
        for copy in contents, self._before_view:
            if copy is not None:
                copy[start : start + len(data)] = data

    def _write_back_views(self, contents: bytearray) -> None:
        before = self._before_view
        if before is None or before == contents:
            return
        for start in range(0, len(contents), PAGESIZE):
            old, new = before[start : start + PAGESIZE], contents[start : start + PAGESIZE]
            if old != new:
                stored = os.pread(self._fd, len(new), self._offset + start)
                if stored != old:
                    new = bytearray(ours if ours != was else now for was, ours, now in zip(old, new, stored))  # noqa: B905
                os.pwrite(self._fd, new, self._offset + start)
        before[:] = contents

    @property
    def _data(self) -> bytearray:
        if self._contents is None:
            raise ValueError("mmap closed or invalid")
        self._follow_file(self._contents)
        return self._contents

    @property
    def closed(self) -> bool:
        return self._contents is None

    def _store(self, start: int, data: Any) -> int:
        if self._read_only:
            raise TypeError("mmap can't modify a readonly memory map.")
        data = memoryview(data).tobytes()
        if start + len(data) > len(self):
            raise ValueError("data out of range")
        self._copy_in(self._data, start, data)
        if self._writes_through:
            os.pwrite(self._fd, data, self._offset + start)
            self._note_file_state()
        return len(data)

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, key: Any) -> Any:
        return bytes(self._data[key]) if isinstance(key, slice) else self._data[self._index(key)]

    def _index(self, key: Any) -> int:
        if not -len(self) <= operator.index(key) < len(self):
            raise IndexError("mmap index out of range")
        return operator.index(key) % len(self)

    def __setitem__(self, key: Any, value: Any) -> None:
        if not isinstance(key, slice):
            self._store(self._index(key), b"" if self._read_only else bytes([value]))
            return
        places = range(len(self))[key]
        if len(places) != len(value) and not self._read_only:
            raise IndexError("mmap slice assignment is wrong size")
        if places.step == 1:
            self._store(places.start, value)
        else:
            for place, byte in zip(places, value, strict=False):
                self._store(place, bytes([byte]))

    def __iter__(self) -> Any:
        return (bytes([byte]) for byte in self._data)

    def __buffer__(self, flags: int) -> memoryview:
        data = self._data
        if self._writes_through and not self._views:
            self._before_view = data.copy()
        self._views += 1
        return memoryview(data).toreadonly() if self._read_only else memoryview(data)

    def __release_buffer__(self, view: memoryview) -> None:
        view.release()
        # What was written through the view has to reach the file too.
        if not self.closed:
            self.flush()
        self._views -= 1
        if not self._views:
            self._before_view = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._contents is not None and self._fd != -1:
            self._write_back_views(self._contents)
            os.close(self._fd)
        self._contents = None

    __del__ = close

    def flush(self, offset: int = 0, size: int = -1, /) -> None:
        self._write_back_views(self._data)

    def madvise(self, option: int, start: int = 0, length: int = 0, /) -> None:
        len(self)

    def find(self, sub: bytes, start: int | None = None, end: int | None = None, /) -> int:
        return self._data.find(sub, self._position if start is None else start, end)

    def rfind(self, sub: bytes, start: int | None = None, end: int | None = None, /) -> int:
        return self._data.rfind(sub, self._position if start is None else start, end)

    def read(self, size: int | None = None, /) -> bytes:
        data = bytes(self._data[self._position : None if size is None or size < 0 else self._position + size])
        self._position += len(data)
        return data

    def read_byte(self) -> int:
        if self._position >= len(self):
            raise ValueError("read byte out of range")
        return self.read(1)[0]

    def readline(self) -> bytes:
        end = self.find(b"\n")
        return self.read(None if end < 0 else end + 1 - self._position)

    def write(self, data: Any, /) -> int:
        written = self._store(self._position, data)
        self._position += written
        return written

    def write_byte(self, byte: int, /) -> None:
        self.write(bytes([byte]))

    def move(self, destination: int, source: int, count: int, /) -> None:
        if min(destination, source, count) < 0 or max(destination, source) + count > len(self):
            raise ValueError("source, destination, or count out of range")
        self._store(destination, self._data[source : source + count])

    def seek(self, position: int, whence: int = 0, /) -> int:
        if whence not in (0, 1, 2):
            raise ValueError("unknown seek type")
        position += (0, self._position, len(self))[whence]
        if not 0 <= position <= len(self):
            raise ValueError("seek out of range")
        self._position = position
        return position

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return min(self._position, len(self))

    def size(self) -> int:
        len(self)
        return os.fstat(self._fd).st_size

    def resize(self, size: int, /) -> None:
        if self._read_only or self._is_private:
            raise TypeError("mmap can't resize a readonly or copy-on-write memory map.")
        self._data.resize(size)
        if self._fd != -1:
            os.ftruncate(self._fd, self._offset + size)
