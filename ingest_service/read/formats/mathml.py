"""MathML to LaTeX."""

from bs4 import Tag

from ingest_service.read.document import latex

ACCENTS = {
    "^": "\u0302",
    "ˆ": "\u0302",
    "~": "\u0303",
    "˜": "\u0303",
    "¯": "\u0304",
    "‾": "\u0304",
    "→": "\u20d7",
    "˙": "\u0307",
}


def latex_of(element: Tag) -> str:
    """Return the LaTeX that the formula was made from, if it says so, and else write it anew."""
    source = element.find("annotation", encoding="application/x-tex")
    return source.get_text() if source else str(element.get("alttext") or _written(element))


def _written(element: Tag) -> str:
    name, children = element.name.rpartition(":")[2], element.find_all(recursive=False)
    if not children:
        text = element.get_text().strip()
        if text in latex.FUNCTIONS:
            return f"\\{text}"
        written = latex.joined(map(latex.symbol, text))
        return f"\\text{{{written}}}" if name == "mtext" and text else written
    if name == "mtable":
        return latex.matrix([list(map(_written, row.find_all(recursive=False))) for row in children])
    parts = list(map(_written, children[:1] if name == "semantics" else children))
    first, second, third = [*parts, "", ""][:3]
    mark = children[-1].get_text().strip()
    if name == "mover" and ACCENTS.get(mark, mark) in latex.ACCENTS:
        return latex.accented(first, ACCENTS.get(mark, mark))
    match name:
        case "mfrac":
            return latex.fraction(first, second)
        case "msqrt":
            return latex.root(latex.joined(parts))
        case "mroot":
            return latex.root(first, second)
        case "msub" | "munder" | "msubsup" | "munderover":
            return first + latex.scripts(second, third)
        case "msup" | "mover":
            return first + latex.scripts("", second)
        case "mfenced":
            opening, closing = (
                latex.joined(map(latex.symbol, str(element.get(*it))))
                for it in (("open", "("), ("close", ")"))
            )
            return latex.joined([opening, ",".join(parts), closing])
    return "" if name == "mphantom" else latex.joined(parts)
