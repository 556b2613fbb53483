"""R's data files, as Bioconductor and BrainArray keep definitions and sequences in them."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectInfo, RObjectType
from rdata.parser._xdr import ParserXDR

from .content import FormatError
from .layout import Layout, ProbeTable

_MAGIC_BYTES = len(b"RDX2\nX\n")
_INTEGER, _TWO_INTEGERS = struct.Struct(">i"), struct.Struct(">ii")
_INTEGER_NA = -(2**31)
_CHARACTER = RObjectType.CHAR.value
# R Internals, "Serialization Formats": a type is in the low byte of an item's flags, with bit 9
# set if it has attributes and bit 10 if it has a tag.
_NEW_BINDING = _TWO_INTEGERS.pack(RObjectType.LIST.value | 1 << 10, RObjectType.SYM.value)
_MATRIX_TYPES = {RObjectType.INT.value | 1 << 9: ">i4", RObjectType.REAL.value | 1 << 9: ">f8"}


class _Parser(ParserXDR):
    """rdata's parser, with shortcuts for the two things that these files repeat endlessly."""

    def __init__(self, content: bytes) -> None:
        super().__init__(
            memoryview(b""), expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP
        )
        self.content = content
        self.file.write(content)
        self.file.seek(_MAGIC_BYTES)
        self.matrix_attributes: dict[bytes, RObject] = {}
        self.attribute_bytes = 0

    def parse_int(self) -> int:
        return _INTEGER.unpack(self.file.read(4))[0]

    def _parse_vector_value(self, *state: Any) -> list[Any]:
        """A character vector becomes plain bytes, without an object around each string."""
        content, start = self.content, self.file.tell()
        (count,) = _INTEGER.unpack_from(content, start)
        if count <= 0 or content[start + 7] != _CHARACTER:
            return super()._parse_vector_value(*state)
        # Probe sequences are all of one length, so they lie at a fixed stride.
        size = _INTEGER.unpack_from(content, start + 8)[0]
        if count > 100 and size > 0 and (end := start + 4 + count * (8 + size)) <= len(content):
            layout = np.dtype([("flags", ">i4"), ("size", ">i4"), ("text", f"S{size}")])
            records = np.frombuffer(content, layout, count, start + 4)
            if (records["size"] == size).all():
                self.file.seek(end)
                return records["text"].tolist()
        strings, position = [], start + 4
        for _ in range(count):
            _, size = _TWO_INTEGERS.unpack_from(content, position)
            first = position + 8
            position = first + size if size > 0 else first  # NA has size −1
            strings.append(content[first:position])
        self.file.seek(position)
        return strings

    def parse_R_object(self, *state: Any, **options: Any) -> RObject:
        references = state[0] if state else None
        start = self.file.tell()
        if references and (entry := self._matrix_entry(references, start)):
            return entry
        symbols = len(references or ())
        node = super().parse_R_object(*state, **options)
        if node.tag and len(references or ()) == symbols and _symbol(node.tag) == "dim":
            self.attribute_bytes = self.file.tell() - start
            self.matrix_attributes[self.content[start : self.file.tell()]] = node
        return node

    def _matrix_entry(self, references: list[RObject], start: int) -> RObject | None:
        """A newly named matrix whose attributes, byte for byte, have been parsed before."""
        content = self.content
        if not content.startswith(_NEW_BINDING, start):
            return None
        name_at = start + len(_NEW_BINDING) + 8
        name_end = name_at + _INTEGER.unpack_from(content, name_at - 4)[0]
        flags, count = _TWO_INTEGERS.unpack_from(content, name_end)
        if flags not in _MATRIX_TYPES or name_end < name_at or count < 0:
            return None
        values = np.frombuffer(content, _MATRIX_TYPES[flags], count, name_end + 8)
        end = name_end + 8 + values.nbytes
        attributes = self.matrix_attributes.get(content[end : end + self.attribute_bytes])
        if attributes is None:
            return None
        self.file.seek(end + self.attribute_bytes)
        name = _node(RObjectType.SYM, _node(RObjectType.CHAR, content[name_at:name_end]))
        references.append(name)
        matrix = _node(RObjectType(flags & 0xFF), values, attributes)
        return _node(RObjectType.LIST, (matrix, self.parse_R_object(references)), tag=name)


def _node(kind: RObjectType, value: Any, attributes: Any = None, tag: Any = None) -> RObject:
    info = RObjectInfo(kind, False, attributes is not None, tag is not None, 0, 0)
    return RObject(info, value, attributes, tag)


def read_r_definition(content: bytes) -> Layout:
    """An environment of matrices, one for each probe set, whose pm and mm cells count from 1."""
    with _reading("chip definition"):
        objects = _objects(content)
        (name,) = (name for name in objects if not name.endswith("dim"))
        matrices = _members(objects[name])
        for attributes in {id(m.attributes): m.attributes for m in matrices.values()}.values():
            if _strings(dict(_entries(attributes))["dimnames"].value[1]) != [b"pm", b"mm"]:
                raise ValueError("the columns are not pm and mm")
        pairs = [np.asarray(matrix.value).reshape(2, -1) for matrix in matrices.values()]
        numbers = np.concatenate(pairs, axis=1)
        absent = np.isnan(numbers) | (numbers == _INTEGER_NA)
        cells = np.where(absent, 0, numbers).astype(np.int64) - 1
        owner = np.repeat(np.arange(len(pairs)), [pair.shape[1] for pair in pairs])
        sides = None
        if size := objects.get(name.removesuffix("cdf") + "dim"):
            counts = _members(size)
            sides = int(counts["NROW"].value[0]), int(counts["NCOL"].value[0])
        return Layout(name, sides, list(matrices), owner, *cells)


def read_r_probes(content: bytes) -> ProbeTable:
    """A data frame with the columns sequence, x, y and Probe.Set.Name."""
    with _reading("table of probe sequences"):
        ((name, frame),) = _objects(content).items()
        columns = _members(frame)
        x, y = (np.ma.filled(columns[axis].value, -1).astype(np.int64) for axis in "xy")
        probe_set, sequence = (
            np.array(_strings(columns[label]), object) for label in ("Probe.Set.Name", "sequence")
        )
        if not len(x) == len(y) == len(probe_set) == len(sequence):
            raise ValueError("the columns differ in length")
        return ProbeTable(name, probe_set, x, y, sequence)


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        with np.errstate(invalid="ignore"):  # R's NA is a signalling NaN
            yield
    except FormatError:
        raise
    # rdata has no error of its own: damage surfaces as anything from AssertionError to KeyError.
    except Exception as error:
        raise FormatError(f"it is R data, but not a sound {what}") from error


def _objects(content: bytes) -> dict[str, RObject]:
    return dict(_entries(_Parser(content).parse_all().object))


def _entries(pairlist: RObject | None) -> Iterator[tuple[str, RObject]]:
    while pairlist is not None and pairlist.info.type == RObjectType.LIST:
        yield _symbol(pairlist.tag), pairlist.value[0]
        pairlist = pairlist.value[1]


def _symbol(node: Any) -> str:
    return (node.referenced_object or node).value.value.decode("latin-1")


def _members(node: RObject) -> dict[str, RObject]:
    """The contents of an environment or a named list."""
    if node.info.type == RObjectType.ENV:
        buckets = [node.value.frame, *(node.value.hash_table.value or ())]
        return dict(entry for bucket in buckets for entry in _entries(bucket))
    names = _strings(dict(_entries(node.attributes))["names"])
    return {name.decode("latin-1"): item for name, item in zip(names, node.value, strict=True)}


def _strings(vector: RObject) -> list[bytes]:
    """The text of a character vector or a factor."""
    if levels := dict(_entries(vector.attributes)).get("levels"):
        return np.array([b"", *_strings(levels)], object)[np.ma.filled(vector.value, 0)].tolist()
    if vector.info.type != RObjectType.STR:
        raise TypeError("not text")
    return vector.value
