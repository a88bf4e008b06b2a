"""The option of every skill that opens PDFs."""

from pydantic import Field

from chelate.skill.job import SkillOptions


class PasswordOptions(SkillOptions):
    """With `"shared": ["password"]` in the manifest, a user gives it to any one such skill."""

    password: str | None = Field(default=None, coerce_numbers_to_str=True)
    """Opens locked PDFs."""
