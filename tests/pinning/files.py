import os
import textwrap


def write_files(folder, files):
    """A file that is there keeps its time, as when it is saved twice within a second. None deletes it."""
    for name, text in files.items():
        file = folder / name
        before = file.stat() if file.exists() else None
        if text is None:
            file.unlink()
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(textwrap.dedent(text).encode())
        if before:
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
