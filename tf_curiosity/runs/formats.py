"""The version of everything that is stored: run folders, checkpoints and exports."""

from tf_curiosity.errors import UserError

# Raise this only together with a migration: every release opens what earlier ones stored.
FORMAT_VERSION = 1


def check_version(version: object, path: object) -> None:
    if version != FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version!r}, but this release reads version "
            f"{FORMAT_VERSION}; upgrade tf-curiosity."
        )
