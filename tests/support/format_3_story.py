"""What format 3 adds to a deployment's life, and the questions to ask of it afterwards."""

from hopline import edge
from hopline.edge.domains import Domain
from tests.support.service import DESTINATION, HOST

OTHER_HOST = "brand.example"
SETTINGS = {"base_url": f"https://{HOST}", "domains": {OTHER_HOST: Domain()}}


def live(service):
    """Returns what the users know: links with idle days, on a second host and with a pointer, and a key's maker."""
    admin = service.admin
    admin.post("/v1/workspaces", json={"name": "press"}).raise_for_status()
    admin.put("/v1/workspaces/press/members/eve", json={"access": "manager"}).raise_for_status()
    eve = service.client(admin.post("/v1/keys", json={"owner": "eve"}).raise_for_status().json()["key"])
    key = eve.post("/v1/keys", json={"owner": "press"}).raise_for_status().json()["key"]
    idle = admin.shorten(alias="idle", idle_days=30)
    admin.shorten(DESTINATION + "brand", alias="spring", domain=OTHER_HOST)
    admin.shorten(DESTINATION + "light", alias="ışık")
    return {"idle": idle["id"], "key made by eve": key}


def answers(service, known):
    """None of these requests changes anything but when a key was last used."""
    visits = {
        "visit the other host": service.visitor.get("/spring", headers={edge.HOST: OTHER_HOST}),
        "visit a common spelling": service.visitor.get("/IŞIK"),
    }
    responses = {
        "idle link": service.admin.get(f"/v1/links/{known['idle']}"),
        "twin of a name": service.admin.attempt(alias="işik"),
        "key with a maker": service.client(known["key made by eve"]).get("/v1/links"),
    }
    found = {name: [visit.status_code, visit.headers.get("location")] for name, visit in visits.items()}
    return found | {name: [response.status_code, response.json()] for name, response in responses.items()}
