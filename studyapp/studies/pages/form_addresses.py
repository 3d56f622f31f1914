"""What a browser is shown at an address that only takes a form."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase, HttpResponseNotAllowed
from django.template.loader import render_to_string

View = Callable[[HttpRequest], HttpResponseBase]


def explain_form_addresses(get_response: View) -> View:
    """A form's answer can stand at such an address, and a restored tab then asks for it by GET."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if isinstance(response, HttpResponseNotAllowed) and request.method == "GET":
            slug = request.resolver_match and request.resolver_match.kwargs.get("slug")
            response.content = render_to_string("405.html", {"slug": slug})
        return response

    return middleware
