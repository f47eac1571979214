"""Takes the local names out of the HTML report, and out of the files that it embeds."""

import base64
import html
import re
from urllib.parse import quote, unquote

from vrl_core.tools.report.render.page import policy
from vrl_core.tools.view.anonymous import Anonymiser

_MARKUP = re.compile(r"(<script\b.*?</script>|<style\b.*?</style>|<[^>]*>)", re.DOTALL)
_DATA_SCRIPT = re.compile(r'<script[^>]* type="(?:application/json|text/(?!javascript))')
_ATTRIBUTE_VALUE = re.compile(r'(?<!\sclass=")(?<!\sstyle=")(?<==")[^"]*')


def clean_page(page: str, anonymiser: Anonymiser) -> str:
    parts = _MARKUP.split(page)  # Text and markup take turns, beginning with text.
    parts[::2] = [_clean_text(text, anonymiser) for text in parts[::2]]
    parts[1::2] = [_clean_markup(markup, anonymiser) for markup in parts[1::2]]
    return "".join(parts)


def _clean_text(text: str, anonymiser: Anonymiser) -> str:
    return html.escape(anonymiser.diagnostic(html.unescape(text)), quote=False)


def _clean_markup(markup: str, anonymiser: Anonymiser) -> str:
    if markup == f"<script>{policy.SCRIPT}</script>":
        return markup  # It holds nothing of the run's, and a browser runs it only if it is intact.
    if _DATA_SCRIPT.match(markup):
        return anonymiser.transcript(markup)
    if markup.startswith(("<script", "<style", "<!")):
        # Code keeps its words: a user may be called max, and `max-width` has to stay.
        return anonymiser.without_places(markup)
    return _ATTRIBUTE_VALUE.sub(lambda value: _clean_attribute(value[0], anonymiser), markup)


def _clean_attribute(value: str, anonymiser: Anonymiser) -> str:
    text = html.unescape(value)
    if text.startswith("data:"):
        cleaned = _clean_data_url(text, anonymiser)
    else:
        cleaned = anonymiser.transcript(text)
    return value if cleaned == text else html.escape(cleaned)


def _clean_data_url(url: str, anonymiser: Anonymiser) -> str:
    kind, _, content = url.partition(",")
    if not kind.endswith(";base64"):
        text = unquote(content)
        cleaned = anonymiser.transcript(text)
        return url if cleaned == text else f"{kind},{quote(cleaned)}"
    try:
        text = base64.b64decode(content, validate=True).decode()
    except ValueError:  # It is a picture or a font, and holds no text.
        return url
    return f"{kind},{base64.b64encode(anonymiser.transcript(text).encode()).decode()}"
