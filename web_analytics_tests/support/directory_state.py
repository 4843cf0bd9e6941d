"""Records a directory tree, to show that a command leaves it unchanged."""


def read_directory_state(root):
    """Return the content and modification time of each path under `root`."""
    return {
        path: (path.is_file() and path.read_bytes(), path.stat().st_mtime_ns)
        for path in (root, *root.rglob("*"))
    }
