"""The characters of Symbol and Wingdings, which files give by their place in the font."""

PRIVATE_USE = 0xF000  # Windows adds it to each place
_SYMBOL = {
    0x20: " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεϕγηιφκλμνοπθρστυϖωξψζ{|}∼",
    0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪",
    0xF1: "⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭",
}
_WINGDINGS = {0x20: " ", 0x4A: "☺😐☹", 0xDF: "←→↑↓", 0xE7: "←→↑↓", 0xEF: "⇐⇒⇑⇓⇔", 0xFB: "✗✓☒☑"}
SYMBOL, WINGDINGS = (
    {first + at: character for first, characters in font.items() for at, character in enumerate(characters)}
    for font in (_SYMBOL, _WINGDINGS)
)


def is_symbol_font(name: str) -> bool:
    return name.lower().replace(" ", "") in ("symbol", "symbolmt")


def is_dingbat_font(name: str) -> bool:
    return any(part in name.lower() for part in ("ding", "awesome", "icons", "marvosym"))


def character_in(font: str, code: int) -> str:
    """Look up a character of Symbol or of a dingbat font. An ornament without a meaning is a bullet."""
    place = code - PRIVATE_USE if code >= PRIVATE_USE else code
    if not 0 <= place <= 0xFF:
        return chr(code)
    if is_symbol_font(font):
        return SYMBOL.get(place, "")
    return WINGDINGS.get(place, "•") if font.lower().partition("-")[0] == "wingdings" else "•"
