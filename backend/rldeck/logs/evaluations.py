"""The `evaluations.npz` of SB3's EvalCallback."""

import io
import zipfile
from tokenize import TokenError
from typing import IO

import numpy as np

from rldeck.logs.archives import DAMAGE, open_member
from rldeck.logs.found import Reading
from rldeck.logs.limits import LogError, describe_size
from rldeck.logs.series import Series
from rldeck.points import make_points

_MEANS = {
    "results": "eval/mean_reward",
    "ep_lengths": "eval/mean_ep_length",
    "successes": "eval/success_rate",
}


def read_evaluations(stream: IO[bytes], reading: Reading) -> dict[str, Series]:
    limit = reading.limits.arrays_bytes
    content = stream.read(limit + 1)
    too_large = LogError(f"its arrays are larger than {describe_size(limit)}, the limit")
    arrays = {}
    try:
        if len(content) > limit:
            raise too_large
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(info.file_size for info in archive.infolist()) > limit:
                raise too_large
            for info in archive.infolist():
                if (name := info.filename.removesuffix(".npy")) in ("timesteps", *_MEANS):
                    with open_member(archive, info) as member:
                        arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
    except LogError:
        raise
    except (*DAMAGE, MemoryError, SyntaxError, TokenError, TypeError) as error:
        raise LogError(f"it is not an npz file of plain numbers, and nothing is unpickled: {error}") from None
    if "timesteps" not in arrays or "results" not in arrays:
        raise LogError("it lacks the arrays 'timesteps' and 'results' of an evaluations.npz")
    steps = arrays.pop("timesteps")
    if steps.ndim != 1 or steps.dtype.kind not in "iuf" or not np.isfinite(steps).all():
        raise LogError("its 'timesteps' is not a list of steps")
    series = {}
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf" or array.shape[:1] != steps.shape:
            raise LogError(f"its {name!r} does not hold a row of numbers for each of its 'timesteps'")
        if array.size:
            episodes = array.reshape(len(steps), -1)
            with np.errstate(all="ignore"):
                series[_MEANS[name]] = reading.series(make_points(steps, episodes.mean(1, np.float64)))
                if name == "results":
                    series["eval/std_reward"] = reading.series(
                        make_points(steps, episodes.std(1, np.float64))
                    )
    return series
