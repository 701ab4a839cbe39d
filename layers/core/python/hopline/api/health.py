"""The route that gives the details of the service's health."""

from hopline import resources
from hopline.api.routing import Call, Routes, json_reply
from hopline.edge.gateway import Reply
from hopline.model.fields import Input
from hopline.reports import health

PATH = "/v1/health"

routes = Routes()


@routes.on("GET", PATH, {200: resources.Health}, query=Input)
def get_health(call: Call, query: Input) -> Reply:
    """List what is wrong behind the redirects, such as a worker that keeps failing. It is for admins."""
    return json_reply(200, health.read(call.context, call.caller))
