from django.urls import include, path

from studyapp.pages.governance import urls as governance
from studyapp.pages.headers import sandboxed
from studyapp.pages.power import urls as power
from studyapp.pages.recruiting import urls as recruiting
from studyapp.pages.researcher import access, ai, protocol, results, studies, tissue, tokens
from studyapp.pages.setup import urls as setup
from studyapp.pages.team import urls as team
from studyapp.pages.truth import urls as truth

of_a_study = [
    *governance.of_a_study,
    *power.of_a_study,
    *recruiting.of_a_study,
    *setup.of_a_study,
    *team.of_a_study,
    *truth.of_a_study,
    path("export.zip", studies.export_zip, name="export"),
    path("protocol", protocol.protocol_page, name="protocol"),
    path("protocol/amend", protocol.amend, name="amend"),
    path("close", protocol.close, name="close"),
    path("results", results.results_page, name="results"),
    path("results.zip", results.results_zip, name="results_zip"),
    path("results/files/<path:name>", sandboxed(results.results_file), name="results_file"),
    path("results/votes", tissue.votes_page, name="votes"),
    path("results/cell", tissue.cell_page, name="cell"),
    path("results/replay", tissue.replay_page, name="replay"),
    path("ai", ai.ai_page, name="ai"),
    path("images/<int:position>", ai.image_page, name="image"),
    path("images/<int:position>/pixels", ai.image_pixels, name="image_pixels"),
    path("jobs/<int:job_id>/cancel", ai.cancel_job, name="cancel_job"),
    path("jobs/<int:job_id>/retry", ai.retry_job, name="retry_job"),
]
urlpatterns = [
    *governance.of_the_site,
    *recruiting.of_the_site,
    *setup.of_the_site,
    path("", studies.studies, name="studies"),
    path("studies/<slug:slug>/", include(of_a_study)),
    path("demo", access.demo_login, name="demo_login"),
    path("tokens", tokens.tokens, name="tokens"),
    path("tokens/<int:token_id>/revoke", tokens.revoke, name="revoke_token"),
]
