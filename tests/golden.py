"""Text that is compared with a committed file. `UPDATE_GOLDEN=1 pytest` rewrites the files; read their diff."""

import os


def golden(file, text):
    """What the file says that `text` should be."""
    if os.environ.get("UPDATE_GOLDEN"):
        file.parent.mkdir(exist_ok=True)
        file.write_text(text, encoding="utf-8")
    return file.read_text(encoding="utf-8")
