from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from studyapp.api.health import healthz

urlpatterns = [
    path("", include("studyapp.pages.accounts.urls")),
    path("", include("studyapp.pages.researcher.urls")),
    path("read/", include("studyapp.pages.reader.urls")),
    path("api/", include("studyapp.api.urls")),
    # The admin's own forms would ask for no code, and count no guesses.
    path("admin/login/", RedirectView.as_view(pattern_name="account_login", query_string=True)),
    path("admin/password_change/", RedirectView.as_view(pattern_name="account")),
    path("admin/", admin.site.urls),
    path("healthz", healthz),
]
