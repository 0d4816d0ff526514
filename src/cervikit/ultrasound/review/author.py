"""Whose a review is."""

from dataclasses import dataclass, field
from typing import Literal, Self

from cervikit.core.signature import reader_key

# Open: with the model's and the others' answers in sight. Settling: the last word on a disagreement.
Role = Literal["open", "blind", "settling"]


@dataclass(frozen=True)
class Author:
    """A reader in one role. Each role's reviews are kept apart, so nothing she does later alters a blind reading."""

    key: str
    role: Role
    name: str = field(compare=False)

    @classmethod
    def of(cls, name: str, role: Role = "open") -> Self:
        return cls(reader_key(name), role, name)

    @property
    def is_blind(self) -> bool:
        return self.role == "blind"
