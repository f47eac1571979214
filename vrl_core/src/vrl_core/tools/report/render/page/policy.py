"""What a browser may do on the report's page: run its one script, and fetch nothing."""

import base64
import hashlib
from pathlib import Path

SCRIPT = Path(__file__).with_name("report.js").read_text(encoding="utf-8")
_DIGEST = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()

ALLOWED = f"style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{_DIGEST}'"
"""The exceptions to a content security policy of `default-src 'none'`."""
