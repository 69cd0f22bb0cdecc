"""The TFRecord frame: a length, its checksum, a payload and its checksum (CRC-32C, masked)."""

import google_crc32c
import numpy as np
from numpy.typing import NDArray

HEADER_BYTES = 12
FOOTER_BYTES = 4
MASK_DELTA = 0xA282EAD8

EXACT_VALUE_FIELD = 1000
"""A field that rldeck adds to Summary.Value: the float64 that `simple_value` rounds. Others ignore it."""


def _crc_tables() -> NDArray[np.uint32]:
    """Row k holds the checksum of each byte followed by k zero bytes, to take eight bytes in one step."""
    tables = np.empty((8, 256), np.uint32)
    crc = np.arange(256, dtype=np.uint32)
    for table in tables:
        for _ in range(8):
            crc = (crc >> 1) ^ ((crc & 1) * np.uint32(0x82F63B78))
        table[:] = crc
    return tables


CRC_TABLES = _crc_tables()


def frame(payload: bytes) -> bytes:
    """One record, of any size."""
    length = len(payload).to_bytes(8, "little")
    crcs = _masked(np.array([google_crc32c.value(length), google_crc32c.value(payload)], np.uint32))
    return b"".join([length, crcs[0].tobytes(), payload, crcs[1].tobytes()])


def frame_rows(payloads: NDArray[np.uint8]) -> bytes:
    """Records for payloads of equal length, one a row."""
    count, size = payloads.shape
    length = np.array([[size]], "<u8").view(np.uint8)
    header = np.broadcast_to(np.hstack([length, _checksums(length)]), (count, HEADER_BYTES))
    return np.hstack([header, payloads, _checksums(payloads)]).tobytes()


def _checksums(rows: NDArray[np.uint8]) -> NDArray[np.uint8]:
    crc = np.full(len(rows), 0xFFFFFFFF, np.uint32)
    for column in rows.T:
        crc = CRC_TABLES[0].take(crc.astype(np.uint8) ^ column) ^ (crc >> 8)
    return _masked(~crc)


def _masked(crc: NDArray[np.uint32]) -> NDArray[np.uint8]:
    masked = ((crc >> 15) | (crc << 17)) + np.uint32(MASK_DELTA)
    return masked.astype("<u4")[:, None].view(np.uint8)
