"""Renders the pages that a visitor sees in place of a redirect.

None holds a link's title or destination.
"""

HEADERS = {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'",
    "x-content-type-options": "nosniff",
}


def page(title: str, advice: str, more: str = "") -> str:
    """Return a whole page. The arguments are HTML, and are not escaped."""
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1"><meta name="robots" content="noindex">'
        f"<title>{title}</title><style>:root{{color-scheme:light dark}}"
        "body{font:1.1rem/1.5 system-ui,sans-serif;max-width:30rem;margin:20vh auto 0;padding:0 1.5rem}"
        f"h1{{font-size:1.6rem}}</style><main><h1>{title}</h1><p>{advice}</p>{more}</main></html>"
    )


NOT_FOUND = page(
    "This link is not available",
    "Check its spelling, capital letters included. If that is right, the link has expired or was removed.",
)
UNAVAILABLE = page("Please try again in a moment", "This link cannot be looked up right now.")
TOO_LONG = page("This address is too long", "The part after its question mark cannot be passed on whole.")
TOO_MANY = page("Too many requests", "Wait a minute, then try again.")
FOR_BROWSERS = page("Open this link in a browser", "It can be used only so many times, so previews do not follow it.")
NOT_AHEAD = page("Open this link again", "It is not loaded ahead of a click.")
OPEN_AGAIN = page("Open the short link again", "This address only takes a link's password, and leads nowhere itself.")
FOR_OFFICE = page("Open this link in a browser", "If none has opened, copy the link into one.")
FORM_TOO_LARGE = page("This address is too long", "Open the short link again, with less after its question mark.")
