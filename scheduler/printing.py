"""PDF pages that print well in black and white. Users' text goes in as text, never as markup."""

import io
import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import matplotlib
import pandas as pd
from reportlab.lib import colors
from reportlab.lib.pagesizes import A4, LETTER
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable, Paragraph, SimpleDocTemplate, Table

from scheduler.words import one_line

FONT, BOLD = "DejaVuSans", "DejaVuSans-Bold"  # PDF's own fonts stop at Latin-1.
EAST_ASIAN = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef]+")  # which DejaVu lacks
# Viewers supply these fonts, so nothing is embedded. Hangul or kana in a text tell its language.
EAST_ASIAN_FONTS = {"HYGothic-Medium": "[\uac00-\ud7af]", "HeiseiKakuGo-W5": "[\u3040-\u30ff]", "STSong-Light": ""}
PHRASE = re.compile(r"(\[cannot print [\w-]+\])( ?\1)+")
MARGIN_PT = 15 * mm
WIDTH_PT = A4[0] - 2 * MARGIN_PT - 12  # what fits on either paper, within the frame's padding
CELL_PT = 9


@cache
def load_fonts() -> None:
    for name in (FONT, BOLD):
        pdfmetrics.registerFont(TTFont(name, Path(matplotlib.get_data_path()) / "fonts" / "ttf" / f"{name}.ttf"))
    for name in EAST_ASIAN_FONTS:
        pdfmetrics.registerFont(UnicodeCIDFont(name))


def text(words: str, size_pt: float = 9.5, *, bold: bool = False, **style: Any) -> Flowable:
    load_fonts()
    font = BOLD if bold else FONT
    look = {"fontName": font, "fontSize": size_pt, "leading": 1.25 * size_pt, "spaceAfter": 4}
    return Paragraph(_markup(_legible(one_line(words), font)), ParagraphStyle("text", **look | style))


def _markup(words: str) -> str:
    font = next(name for name, script in EAST_ASIAN_FONTS.items() if re.search(script, words))
    return EAST_ASIAN.sub(rf'<font name="{font}">\g<0></font>', escape(words))


def _legible(words: str, font: str) -> str:
    """What the font lacks would come out as boxes, and what runs from right to left, backwards. It is named instead."""
    if words.isascii():
        return words
    glyphs = pdfmetrics.getFont(font).face.charToGlyph

    def stand_in(sign: str) -> str:
        if EAST_ASIAN.match(sign) or (ord(sign) in glyphs and unicodedata.bidirectional(sign) not in ("R", "AL")):
            return ""
        is_letter = unicodedata.category(sign)[0] in "LM"
        return f"[cannot print {unicodedata.name(sign, 'this').split()[0].title() if is_letter else 'this'}]"

    runs = groupby(unicodedata.normalize("NFC", words), stand_in)
    return PHRASE.sub(r"\1", "".join(note or "".join(signs) for note, signs in runs))


def heading(words: str, size_pt: float = 12) -> Flowable:
    return text(words, size_pt, bold=True, spaceBefore=8)


def table(cells: pd.DataFrame, shares: Sequence[float] | None = None, padding_pt: float = 3) -> Flowable:
    """Ruled, with its headings on every page. `shares` are the columns' relative widths. An unknown cell is blank."""
    load_fonts()
    shares = shares or [1] * cells.shape[1]
    widths_pt = [WIDTH_PT * share / sum(shares) for share in shares]

    def cell(words: str, width_pt: float) -> Any:  # A paragraph can wrap, but takes ten times as long.
        fits = pdfmetrics.stringWidth(words, FONT, CELL_PT) <= width_pt - 12
        plain = words.isprintable() and not EAST_ASIAN.search(words) and _legible(words, FONT) == words
        return words if fits and plain else text(words, CELL_PT)

    body = [list(map(cell, row, widths_pt)) for row in cells.astype("str").fillna("").to_numpy().tolist()]
    style = [
        ("FONT", (0, 0), (-1, -1), FONT, CELL_PT),
        ("GRID", (0, 0), (-1, -1), 0.4, colors.grey),
        ("LINEBELOW", (0, 0), (-1, 0), 1, colors.black),
        ("VALIGN", (0, 0), (-1, -1), "MIDDLE"),
        ("TOPPADDING", (0, 1), (-1, -1), padding_pt),
        ("BOTTOMPADDING", (0, 1), (-1, -1), padding_pt),
    ]
    return Table([[text(name, CELL_PT, bold=True) for name in cells], *body], widths_pt, style=style, repeatRows=1)


def as_pdf(title: str, parts: Sequence[Flowable], *, us: bool = False) -> bytes:
    """On US Letter or A4, with the title and the page's number at the foot of each."""
    load_fonts()

    def foot(canvas: Any, document: Any) -> None:
        line = text(f"{title} · page {document.page} · pomarium", 7.5)
        line.wrapOn(canvas, WIDTH_PT, MARGIN_PT)
        line.drawOn(canvas, MARGIN_PT + 6, 0.55 * MARGIN_PT)

    file = io.BytesIO()
    margins = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), MARGIN_PT)
    document = SimpleDocTemplate(file, pagesize=LETTER if us else A4, title=title, author="pomarium", **margins)
    document.build(list(parts), onFirstPage=foot, onLaterPages=foot)
    return file.getvalue()
