"""Random formulas, listings, tables and prose whose source is known, and how to compare a reading with it."""

import re
from typing import NamedTuple
from xml.sax.saxutils import escape

GREEK = {"α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "θ": "theta", "λ": "lambda", "μ": "mu"}
GREEK |= {"π": "pi", "σ": "sigma", "ω": "omega"}
OPERATORS = {"+": "+", "−": "-", "⋅": r"\cdot", "×": r"\times", "∪": r"\cup", "±": r"\pm"}
RELATIONS = {"=": "=", "≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "∈": r"\in", "∉": r"\notin", "≈": r"\approx"}
RELATIONS |= {"<": "<", "→": r"\to", "⊆": r"\subseteq"}
ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar", "\u20d7": "vec", "\u0307": "dot"}
_WORDS = """
    stack queue heap graph node edge value count total index result buffer cache page frame token label
    weight error batch layer input output memory kernel thread socket packet filter matrix vector
"""
WORDS = _WORDS.split()
PROSE = [
    "The book costs $25 and the course $140 a term.",
    "She came 1^st^ and he came 22^nd^ in the race.",
    "This was shown by Knuth^3^ and later refined.^12^",
    "Use plan A or plan B, e.g. on 3/4 of all days.",
    "Read pages 10-25 (about 15%) by 9:30 a.m.",
    "The _in vivo_ study (see _Fig. 2_) is _a_ start.",
    "C++ and C# run on x86-64, I/O is slow.",
    "The room has 25 seats + 3 desks = enough.",
    "Java^TM^ is a name, and so is TCP/IP.",
]


class Formula(NamedTuple):
    latex: str
    omml: str

    def __add__(self, other):
        return Formula(f"{self.latex} {other.latex}", self.omml + other.omml)


def sign(text, latex=None):
    return Formula(latex or text, f"<m:r><m:t>{escape(text)}</m:t></m:r>")


def element(latex, name, options=None, **parts):
    settings = "".join(f'<m:{key} m:val="{value}"/>' for key, value in (options or {}).items())
    inner = "".join(f"<m:{key}>{part.omml}</m:{key}>" for key, part in parts.items())
    text = re.sub(r"@(\w+)", lambda found: f"{{{parts[found[1]].latex}}}", latex)
    return Formula(text, f"<m:{name}><m:{name}Pr>{settings}</m:{name}Pr>{inner}</m:{name}>")


def letter(rng):
    if rng.random() < 0.25:
        character = rng.choice(list(GREEK))
        return sign(character, f"\\{GREEK[character]}")
    return sign(rng.choice("abcdfhijkmnpqrstuvwxyzABCLNPSTX"))


def bracketed(inner, opening, closing, latex):
    written = element("", "d", {"begChr": opening, "endChr": closing}, e=inner)
    return written._replace(latex=latex.replace("@", inner.latex))


def term(rng, depth):
    """Make a letter or a number, or at a depth above 0 one of the constructs around smaller terms."""
    kind = rng.choice(["letter", "letter", "number"] if depth <= 0 else list(CONSTRUCTS))
    return CONSTRUCTS[kind](rng, depth - 1)


def expression(rng, depth):
    whole = term(rng, depth)
    for _ in range(rng.choice([0, 0, 1])):
        whole += sign(*rng.choice(list(OPERATORS.items()))) + term(rng, depth)
    return whole


def _script(rng, depth, name, latex, *places):
    small = {place: expression(rng, rng.choice([0, 0, min(depth, 1)]) - 1) for place in places}
    if depth and rng.random() < 0.3:
        small[places[0]] = _script(rng, 0, *rng.choice([("sSub", "_@sub", "sub"), ("sSup", "^@sup", "sup")]))
    base = letter(rng)
    return element(base.latex + latex, name, e=base, **small)


def _big(rng, depth):
    character, command = rng.choice([("∑", "sum"), ("∑", "sum"), ("∏", "prod"), ("∫", "int")])
    lower, body = letter(rng) + sign("=") + sign(rng.choice("01")), term(rng, depth)
    written = element(
        f"\\{command}_@sub^@sup", "nary", {"chr": character}, sub=lower, sup=letter(rng), e=body
    )
    return written._replace(latex=f"{written.latex} {body.latex}")


def _accent(rng, _):
    character, command = rng.choice(list(ACCENTS.items()))
    return element(f"\\{command}@e", "acc", {"chr": character}, e=letter(rng))


def _function(rng, depth):
    name = rng.choice(["sin", "log", "exp", "max"])
    upright = Formula(f"\\{name}", f'<m:r><m:rPr><m:sty m:val="p"/></m:rPr><m:t>{name}</m:t></m:r>')
    argument = bracketed(expression(rng, min(depth, 0)), "(", ")", "(@)")
    return element("", "func", fName=upright, e=argument)._replace(latex=(upright + argument).latex)


def _matrix(rng):
    columns = rng.randint(2, 3)
    rows = [[term(rng, 0) for _ in range(columns)] for _ in range(rng.randint(2, 3))]
    body = r" \\ ".join(" & ".join(cell.latex for cell in row) for row in rows)
    cells = "".join("<m:mr>" + "".join(f"<m:e>{it.omml}</m:e>" for it in row) + "</m:mr>" for row in rows)
    name, pair = rng.choice([("pmatrix", "()"), ("bmatrix", "[]")])
    return bracketed(Formula(body, f"<m:m>{cells}</m:m>"), *pair, f"\\begin{{{name}}} @ \\end{{{name}}}")


CONSTRUCTS = {
    "letter": lambda rng, _: letter(rng),
    "number": lambda rng, _: sign(str(rng.choice([1, 2, 3, 10, 42, 0.5]))),
    "power": lambda rng, depth: _script(rng, depth, "sSup", "^@sup", "sup"),
    "index": lambda rng, depth: _script(rng, depth, "sSub", "_@sub", "sub"),
    "both": lambda rng, depth: _script(rng, depth, "sSubSup", "_@sub^@sup", "sub", "sup"),
    "fraction": lambda rng, depth: element(
        r"\frac@num@den", "f", num=expression(rng, depth), den=expression(rng, depth)
    ),
    "root": lambda rng, depth: element(
        r"\sqrt@e", "rad", {"degHide": 1}, deg=Formula("", ""), e=expression(rng, depth)
    ),
    "big": _big,
    "accent": _accent,
    "function": _function,
    "brackets": lambda rng, depth: bracketed(expression(rng, depth), "(", ")", r"\left(@\right)"),
}


def formula(rng):
    right = _matrix(rng) if rng.random() < 0.08 else expression(rng, 2)
    return term(rng, 1) + sign(*rng.choice(list(RELATIONS.items()))) + right


def listing(rng):
    def statement():
        a, b, c = rng.sample(WORDS, 3)
        return rng.choice(
            [f"{a} = {b} + {rng.randint(1, 99)}", f"{a}.add({b}, {c})", f"{a}_{b} += {c}[i]", f"return {a}"]
        )

    lines, depth = [f"def {rng.choice(WORDS)}({rng.choice(WORDS)}):"], 1
    for _ in range(rng.randint(2, 4)):
        if depth < 3 and rng.random() < 0.6:
            a, b = rng.sample(WORDS, 2)
            lines.append(
                "    " * depth + rng.choice([f"for {a} in {b}:", f"if {a} > {b}:", f"while {a} != 0:"])
            )
            depth += 1
        lines.append("    " * depth + statement())
        depth = rng.randint(1, depth)
    return lines


def table(rng):
    """Make a header and rows. Some cells are empty, and so may the corner be."""
    columns = rng.randint(2, 5)
    makers = [
        lambda: rng.choice(WORDS),
        lambda: " ".join(rng.sample(WORDS, 2 if columns < 4 else 1)),
        lambda: str(rng.randint(0, 9999)),
        lambda: f"{rng.uniform(0, 99):.2f}",
    ]
    own = [makers[0], *rng.choices(makers, k=columns - 1)]
    rows = [[word.title() for word in rng.sample(WORDS, columns)]]
    rows += [[make() for make in own] for _ in range(rng.randint(2, 5))]
    for row in rows if columns > 2 else ():
        if rng.random() < 0.3:
            row[0 if row is rows[0] else rng.randrange(1, columns)] = ""
    return rows


def marked_runs(sentence):
    """Split a sentence of PROSE into texts, each with its mark: ^ if raised, _ if italic."""
    return [
        (it.strip("^_"), it[0] if it[0] in "^_" else "")
        for it in re.split(r"(\^.*?\^|_.*?_)", sentence)
        if it
    ]


def spelling(latex):
    """Drop what changes only the look of a formula: spaces, sizes of brackets and upright letters."""
    return re.sub(r"\\left|\\right(?!a)|\s", "", re.sub(r"\\mathrm\{(\w+)\}", r"\1", latex))


def is_formula_in(text, wanted):
    """Tell whether the text is exactly this formula, in one pair of dollars or, if it wraps, in several."""
    return not re.sub(r"\$[^$]+\$", "", text).strip() and spelling(text.replace("$", "")) == spelling(
        wanted.latex
    )


def is_listing_in(text, lines):
    return "\n".join(["```", *lines, "```"]) in text


def is_table_in(text, rows):
    found = [line for line in text.splitlines() if line.startswith("|") and not line.startswith("|---")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in found] == rows


def is_prose_in(text, sentence):
    """Tell whether the text has the sentence's letters and digits, and no formula."""
    plain = text.translate(str.maketrans({"™": "TM", **dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789", strict=True))}))
    has_formula = re.search(r"(?<!\\)\$.*(?<!\\)\$", text)
    return not has_formula and re.sub(r"[\W_]", "", sentence) in re.sub(r"[\W_]", "", plain)
