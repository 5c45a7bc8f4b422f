"""The version of everything that is stored: run folders, checkpoints and exports."""

from tf_curiosity.errors import UserError

# Raise this only with a step in migrations.py: every release opens what earlier ones stored.
FORMAT_VERSION = 4


def check_version(version: object, path: object) -> None:
    if version not in range(1, FORMAT_VERSION + 1):
        raise UserError(
            f"{path} has format version {version!r}, but this release reads up to version "
            f"{FORMAT_VERSION}; upgrade tf-curiosity."
        )
