"""Values as they travel between the driver and its workers, with their media inside, so that no disk is shared."""

import functools
import io
import pickle
from typing import Any

from hemm_core.data.altered import AlteredImage, AlteredVideo
from hemm_core.data.media import Media
from hemm_core.errors import SampleError


class _Packer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, Media) or isinstance(value, AlteredImage | AlteredVideo):  # these hold their originals
            return NotImplemented
        source: object
        try:
            source = value.read()
        except SampleError as error:
            source = functools.partial(_unreadable, str(error))
        return object.__new__, (type(value),), vars(value) | {"_source": source}


def _unreadable(message: str) -> bytes:
    raise SampleError(message)


def pack(value: object) -> bytes:
    """This reads the media. One object that is used several times travels once."""
    _Packer(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return buffer.getvalue()


def unpack(parcel: bytes) -> Any:
    return pickle.loads(parcel)  # from the command's own driver or workers alone
