"""PDFs for tests."""

import io

from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

SCAN = None
pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))


def pdf(*pages, header="", footer="", **options):
    """A page is `SCAN`, or lines of text, or `(x, y, text)` for a line in another place. `{n}` is its number."""
    output = io.BytesIO()
    canvas = Canvas(output, **options)
    for n, lines in enumerate(pages, 1):
        if lines is SCAN:
            canvas.drawImage(ImageReader(Image.new("L", (40, 40), 128)), 50, 100, 500, 650)
        body = [line if isinstance(line, tuple) else (72, 740 - 15 * at, line) for at, line in enumerate(lines or ())]
        for x, y, text in (72, 805, header.format(n=n)), *body, (250, 35, footer.format(n=n)):
            canvas.setFont("Helvetica" if text.isascii() else "STSong-Light", 11)
            canvas.drawString(x, y, text)
        canvas.showPage()
    canvas.save()
    return output.getvalue()
