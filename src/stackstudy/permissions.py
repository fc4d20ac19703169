"""Who may read what is made from a table: nobody who cannot read the table."""

import stat
from pathlib import Path

EVERYONE = 0o777


def allowed_mode(table: Path | None, target: Path) -> int:
    """The permission bits that a file or folder at `target` may have. It need not exist yet."""
    if table is None or not table.is_file():  # a frame from Python, or a pipe
        return EVERYONE
    table, target = table.resolve(), target.resolve()
    group = next(path for path in (target, *target.parents) if path.exists()).stat().st_gid
    mode = EVERYONE
    # A closed folder hides the table, and hides the target too only if that is inside it.
    folders = [(folder, stat.S_IXOTH) for folder in table.parents if folder not in target.parents]
    for path, right in [(table, stat.S_IROTH), *folders]:
        status = path.stat()
        if not status.st_mode & right:
            mode &= ~stat.S_IRWXO
        if not status.st_mode & (right << 3 if status.st_gid == group else right):
            mode &= ~stat.S_IRWXG
    return mode


def restrict(path: Path, table: Path | None) -> bool:
    """Close a file or folder to those who cannot read the table. Gives whether it was open to them."""
    mode = stat.S_IMODE(path.stat().st_mode)
    if excess := mode & EVERYONE & ~allowed_mode(table, path):
        path.chmod(mode & ~excess)
    return bool(excess)
