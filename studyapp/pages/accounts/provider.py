"""The OpenID Connect provider, held to more than django-allauth asks of it."""

from functools import cached_property
from typing import Any

from allauth.socialaccount.models import SocialApp, SocialLogin, SocialToken
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.http import HttpRequest
from django.urls import reverse

from studyapp.pages.researcher.access import base_url


class Exchange(OpenIDConnectOAuth2Adapter):
    @cached_property
    def openid_config(self) -> dict[str, Any]:
        config = super().openid_config
        if (issuer := str(config.get("issuer"))).rstrip("/") != self.provider_id:
            raise OAuth2Error(f"METAPHASE_OIDC_URL is not the provider's issuer, {issuer}")
        return config

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return base_url(request) + reverse("oidc_callback")

    def complete_login(
        self, request: HttpRequest, app: SocialApp, token: SocialToken, **kwargs: Any
    ) -> SocialLogin:
        if not kwargs["response"].get("id_token"):
            raise OAuth2Error("The provider sent no ID token")
        # Otherwise the token's signature is taken on trust.
        self.did_fetch_access_token = False
        return super().complete_login(request, app, token, **kwargs)


class Provider(OpenIDConnectProvider):
    oauth2_adapter_class = Exchange

    def get_default_scope(self) -> list[str]:
        return ["openid", "email"]

    def extract_uid(self, data: dict[str, Any]) -> str:
        if not data["id_token"].get("sub"):
            raise OAuth2Error("The ID token names nobody")
        return super().extract_uid(data)

    def extract_extra_data(self, data: dict[str, Any]) -> dict[str, Any]:
        """To show on the account page. It never finds an account."""
        return {"email": data["id_token"].get("email", "")}
