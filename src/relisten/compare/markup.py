"""Paragraphs and tables as Markdown or LaTeX, in which all text stays text."""

import re
from collections.abc import Callable, Iterable

import polars as pl

from relisten.display import plain

Blocks = Iterable[str | pl.DataFrame]

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$"}
)
_WITHIN_PAGE = r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def markdown(blocks: Blocks) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<|&~$]", r"\\\g<0>", text)

    def table(rows: list[list[str]]) -> str:
        header, *body = rows
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))

    return _document(blocks, escape, table)


def latex(blocks: Blocks) -> str:
    def table(rows: list[list[str]]) -> str:
        header, *body = (" & ".join(row) + r" \\" for row in rows)
        opening = rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}"
        lines = opening, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"
        return "\n".join([_WITHIN_PAGE, *lines]) + "}"

    document = _document(blocks, lambda text: text.translate(_LATEX), table)
    return f"% Needs \\usepackage{{booktabs,graphicx}}.\n{document}"


def _document(
    blocks: Blocks, escape: Callable[[str], str], table: Callable[[list[list[str]]], str]
) -> str:
    def text(value: object) -> str:
        spelled = f"{value:.2f}" if isinstance(value, float) else str(value)
        return escape(" ".join(plain(spelled).split()))

    def block(content: str | pl.DataFrame) -> str:
        if isinstance(content, str):
            return text(content)
        return table([[text(cell) for cell in row] for row in (content.columns, *content.rows())])

    return "\n\n".join(map(block, blocks)) + "\n"
