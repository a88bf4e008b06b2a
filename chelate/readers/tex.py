"""What TeX's accents and symbols print, in a manuscript and in a bibliography."""

from pylatexenc.latex2text import get_default_latex_context_db

ACCENTS = dict(
    zip(
        "`'^~=u.\"rHvdckb",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0328\u0331",
        strict=True,
    )
)
"""The combining mark of each accent's command."""
MACROS = get_default_latex_context_db()
