"""A small OpenID Connect provider on loopback, which can be told to misbehave."""

import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.utils import base64url_encode

from studyapp.settings.accounts import oidc_settings

CLIENT_ID, CLIENT_SECRET = "metaphase", "the client's secret"


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.key = self.signing_key = new_key()
        self.claims = {"sub": "staff-17", "email": "ada@clinic.example", "email_verified": True}
        self.sends_id_token, self.grants, self.referers = True, {}, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def end(self):
        self.shutdown()
        self.server_close()

    @property
    def environment(self):
        return {
            "METAPHASE_OIDC_URL": self.url,
            "METAPHASE_OIDC_CLIENT_ID": CLIENT_ID,
            "METAPHASE_OIDC_CLIENT_SECRET": CLIENT_SECRET,
            "METAPHASE_OIDC_LABEL": "Hospital login",
        }

    def discovery(self):
        return {
            "issuer": self.issuer,
            # As with many real ones, people are sent to another host than the issuer's.
            "authorization_endpoint": f"http://localhost:{self.server_port}/authorize",
            "token_endpoint": f"{self.url}/token",
            "jwks_uri": f"{self.url}/keys",
        }

    def keys(self):
        public = jwt.algorithms.ECAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
        return {"keys": [public | {"kid": "one", "alg": "ES256"}]}

    def authorize(self, address):
        """Where the browser is sent back to."""
        asked = dict(parse_qsl(urlsplit(address).query))
        assert asked["client_id"] == CLIENT_ID and "openid" in asked["scope"].split()
        code = secrets.token_hex()
        self.grants[code] = asked
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def token(self, sent):
        asked = self.grants.pop(sent["code"], {})
        challenge = base64url_encode(hashlib.sha256(sent["code_verifier"].encode()).digest())
        expected = (CLIENT_SECRET, asked.get("redirect_uri"), asked.get("code_challenge"))
        if (sent["client_secret"], sent["redirect_uri"], challenge.decode()) != expected:
            return None
        now = int(time.time())
        claims = {"iss": self.issuer, "aud": CLIENT_ID, "iat": now, "exp": now + 600} | self.claims
        id_token = jwt.encode(claims, self.signing_key, "ES256", {"kid": "one"})
        return {"access_token": "unused"} | ({"id_token": id_token} if self.sends_id_token else {})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/authorize"):
            self.server.referers.append(self.headers["Referer"])
            return self.answer({}, 302, Location=self.server.authorize(self.path))
        return self.answer(self.server.keys() if self.path == "/keys" else self.server.discovery())

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        tokens = self.server.token(dict(parse_qsl(body)))
        self.answer(tokens or {"error": "invalid_grant"}, 200 if tokens else 400)

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *ignored):
        pass


def provider_for(settings):
    """For a fixture: runs a provider, and points these settings at it."""
    provider = Provider()
    for name, value in oidc_settings(provider.environment).items():
        setattr(settings, name, value)
    yield provider
    provider.end()
