"""Generated notebooks and web pages. Whatever says "secret" must not be read by default."""

import base64
import json

from tests.support.office import photo

PICTURE = base64.b64encode(photo().getvalue()).decode()


def notebook():
    def code(source, *outputs):
        return {"cell_type": "code", "source": source.splitlines(True), "outputs": outputs, "metadata": {}}

    def shown(**data):
        return {
            "output_type": "display_data",
            "data": {key.replace("_", "/"): it for key, it in data.items()},
        }

    def stream(name, text):
        return {"output_type": "stream", "name": name, "text": text}

    cells = [
        {"cell_type": "markdown", "source": ["# Sorting\n", "\n", "It costs $O(n^2)$.\u2028<!-- secret -->"]},
        {"cell_type": "markdown", "source": "A secret", "metadata": {"slideshow": {"slide_type": "notes"}}},
        code("for n in s:\n    print(n)", stream("stdout", "1\n" * 500), stream("stderr", "secret warning")),
        code("fit()", stream("stdout", "10%\r100%\n"), shown(text_plain="0.93", text_html="<b>secret</b>")),
        {"cell_type": "markdown", "source": "## Plot"},
        code("plot()", shown(image_png=PICTURE, text_plain="<Figure size 640x480 with 1 Axes>")),
        code(
            "1 / 0",
            {"output_type": "error", "ename": "ZeroDivisionError", "evalue": "no", "traceback": ["secret"]},
        ),
        {"cell_type": "markdown", "source": f"See ![a photo](data:image/png;base64,{PICTURE})"},
    ]
    metadata = {"language_info": {"name": "python"}}
    return json.dumps(
        {"cells": cells, "metadata": metadata, "nbformat": 4}, ensure_ascii=False, indent=1
    ).encode()


def web_page(body=None):
    body = body or (
        r"""<nav>secret menu</nav><h1>Heaps<a class="headerlink" href="#h">¶</a></h1>
        <p>A heap has <b>2<sup>h</sup></b> leaves &amp; \(x_1 * x_2\) on the 1<sup>st</sup> level.</p>
        <section hidden>secret</section><div style="display: none">secret</div><!-- secret -->
        <ol start="3"><li>Push<ul><li>up</li></ul></li></ol>
        <h2>Code</h2><pre><code class="language-python">if a &lt; b:
    swap(r"\(a\)")</code></pre>
        <table><tr><td></td><td>Cost</td></tr><tr><td>Pop</td><td></td></tr></table>"""
        f'<img src="data:image/png;base64,{PICTURE}"><script>secret()</script>'
    )
    return f"<!DOCTYPE html><html><head><title>Notes</title></head><body>{body}</body></html>".encode()


def web_slides():
    return web_page(
        rf"""<div class="reveal"><div class="slides">
        <section class="slide" hidden><h2>Stacks</h2><span class="math display">\[a_1\]</span>
          <aside class="notes">secret one</aside></section>
        <section><section data-visibility="hidden">secret slide</section>
          <section data-notes="secret two"><h2>Queues</h2>
            <img data-src="data:image/png;base64,{PICTURE}"></section>
        </section>
        <section data-markdown><textarea data-template>
          ## Heaps
          Note: secret three
          ---
          ## Tries
        </textarea></section></div></div>"""
    )
