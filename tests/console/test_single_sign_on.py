"""Against a small OpenID provider on loopback, which can also be made to lie."""

import base64
import hashlib
import time
from urllib.parse import urlencode

import pytest
from desk import Desk, fill
from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

from streamaudit.web.server import create_app, serve

KEY, OTHER_KEY = (RSAKey.generate_key(2048, {"kid": "1"}) for _ in range(2))


def provider_routes(says):
    router, asked = APIRouter(), {}

    @router.get("/.well-known/openid-configuration")
    def describe():
        ends = {
            "authorization_endpoint": "authorize",
            "token_endpoint": "token",
            "jwks_uri": "keys",
        }
        return {"issuer": says["url"]} | {
            name: f"{says['url']}/{path}" for name, path in ends.items()
        }

    @router.get("/keys")
    def keys():
        return KeySet([KEY]).as_dict(private=False)

    @router.get("/authorize")
    def authorize(request: Request):
        asked.update(request.query_params)
        return RedirectResponse(
            f"{asked['redirect_uri']}?{urlencode({'code': 'c', 'state': asked['state']})}"
        )

    @router.post("/token")
    async def token(request: Request):
        proof = hashlib.sha256((await request.form())["code_verifier"].encode()).digest()
        assert base64.urlsafe_b64encode(proof).decode().rstrip("=") == asked["code_challenge"]
        assert base64.b64decode(request.headers["authorization"].split()[1]) == b"audit:s3cret"
        now = int(time.time())
        claims = {"iss": says["url"], "aud": "audit", "sub": "id-17", "iat": now, "exp": now + 60}
        claims |= {"nonce": asked["nonce"]} | says.get("claims", {})
        signed = jwt.encode({"alg": "RS256", "kid": "1"}, claims, says.get("key", KEY))
        return {"access_token": "a", "token_type": "Bearer", "id_token": signed}

    return router


@pytest.fixture
def says():
    return {}


@pytest.fixture
def desk(site, says):
    with serve(create_app(provider_routes(says)), "127.0.0.1:0", "provider") as address:
        says["url"] = f"http://{address}"
        site.write("secret", "s3cret")
        fill(
            site,
            console={
                "oidc": {
                    "issuer": says["url"],
                    "client_id": "audit",
                    "client_secret_file": "secret",
                }
            },
        )
        with Desk(site) as running:
            running.add("ada", oidc_subject="id-17")
            yield running


def test_a_browser_signs_on(page, desk):
    page.goto(desk.url)
    page.get_by_role("link", name="single sign-on").click()
    assert "ada auditor" in page.get_by_role("banner").inner_text()


def test_a_wrong_token_or_an_unknown_person_does_not(desk, says):
    lies = [
        {"sub": "ada"},
        {"aud": "other"},
        {"iss": "https://other.example"},
        {"nonce": "x"},
        {"exp": 1},
    ]
    for lie in [*({"claims": claims} for claims in lies), {"claims": {}, "key": OTHER_KEY}]:
        says.update(lie)
        visitor = desk.visitor()
        assert visitor.get("/login/oidc").status_code == 403, lie
        assert visitor.get("/").url.path == "/login"


def test_a_callback_works_only_in_the_browser_that_started_it(desk):
    ada, location = desk.visitor(), "/login/oidc"
    for _ in range(2):
        location = ada.get(location, follow_redirects=False).headers["location"]
    assert desk.visitor().get(location).status_code == 403
    assert ada.get(location).url.path == "/"
