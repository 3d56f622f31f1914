"""Every address of the site. A test walks them as everyone, and a benchmark at each size."""

from string import Formatter
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from django.urls import URLResolver, get_resolver, resolve

# Who is let in: Owner, Analyst, Truth annotator, Reader, another study's owner (X), a Stranger.
# "open" marks all that a locked study still accepts. Nobody here has a second factor and there is
# no provider: tests/accounts walks these addresses with both.
TABLE = """
address                                                   GET     POST
/                                                         OATX    -
/healthz?only=database                                    OATRXS  -
/login                                                    OATRXS  OATRXS
/login/code                                               OATX    OATX
/login/forgotten                                          OATRXS  OATRXS
/login/reset                                              OATRXS  -
/login/oidc                                               -       -
/login/oidc/callback                                      -       -
/logout                                                   -       OATRXS
/demo                                                     OATRXS  -
/colleague                                                OATRXS  -
/sign-up                                                  OATRXS  OATRXS
/account                                                  OATX    OATX
/account/factor                                           OATX    OATX
/account/factor/codes                                     -       OATX
/account/factor/remove                                    -       -
/account/oidc                                             -       -
/account/oidc/remove                                      -       OATX
/new-study                                                OATX    OATX
/import                                                   OATX    OATX
/import/part                                              -       OATX
/resume-mail                                              -       -
/tokens                                                   OATX    OATX
/tokens/{token}/revoke                                    -       OATX

{study}/                                                  OAT     -
{study}/accuracy                                          OA      -
{study}/export.zip                                        OA      -
{study}/protocol                                          OA      -
{study}/protocol/amend                                    -       O
{study}/facts                                             O       O       open
{study}/close                                             -       O
{study}/ai                                                OA      -
{study}/images/{position}                                 OA      -
{study}/images/{position}/pixels                          OA      -
{study}/detector                                          OA      O       open
{study}/detector/{adaptation}/model.zip                   OA      -
{study}/detector/{adaptation}/delete                      -       O       open
{study}/detector/uploads                                  -       O       open
{study}/detector/uploads/finish                           -       O       open
{draft}/detector/uploads/{upload}                         -       O       open
{study}/jobs/{job}/cancel                                 -       O       open
{study}/jobs/{job}/retry                                  -       O       open
{study}/results                                           OA      OA      open
{study}/results.zip                                       OA      -
{study}/results/files/report.html                         OA      -
{study}/results/votes?image={image}                       OA      -
{study}/results/cell?image={image}&x=211&y=137            OA      -
{study}/results/case?name={image}                         OA      -
{study}/results/replay?image={image}&reader={code}        OA      -
{study}/size/                                             OA      OA      open

{study}/links.csv                                         O       -
{study}/links/mail                                        -       O
{study}/readers                                           -       O
{study}/readers/{code}                                    O       -
{study}/readers/{code}/contact                            -       O       open
{study}/readers/{code}/link                               -       O       open
{study}/readers/{code}/revoke                             -       O       open
{study}/readers/{code}/remind                             -       O
{study}/readers/{code}/mail                               -       O
{study}/recruit                                           O       -
{study}/recruit/preview                                   -       O
{study}/recruit/invite                                    -       O
{study}/recruit/reminders                                 -       O
{study}/sign-up/on                                        -       O
{study}/sign-up/off                                       -       O
{study}/sign-up/link                                      -       O
{study}/sign-up/approve                                   -       O
{study}/sign-up/decline                                   -       O       open

{study}/governance                                        O       -
{study}/governance/members                                -       O       open
{study}/governance/members/{member}                       -       O       open
{study}/governance/invitations                            -       O       open
{study}/governance/invitations/{invitation}/revoke        -       O       open
{study}/governance/readers/{code}                         O       -
{study}/governance/readers/{code}/exclude                 -       O
{study}/governance/readers/{code}/include                 -       O
{study}/governance/readers/{code}/withdraw                -       O       open
{study}/governance/lock                                   -       O       open
{study}/governance/prepare                                -       O       open
{study}/governance/report.html                            O       -
{study}/governance/archive.zip                            O       -
{study}/governance/delete                                 -       O       open
{imported}/governance/imported/title                      -       O       open
{imported}/governance/imported/count                      -       O
{imported}/governance/imported/tables.zip                 O       -
{imported}/governance/imported/delete                     -       O       open
{study}/governance/audit                                  O       -
{study}/governance/audit.csv                              O       -

{study}/truth                                             O       -
{study}/truth/empty                                       -       O
{study}/truth/restore                                     -       O
{study}/truth/tissue                                      O       -
{study}/truth/download                                    OA      -
{study}/truth/download?format=coco                        OA      -
{study}/truth/import                                      O       -
{study}/truth/import/files                                -       O
{study}/truth/import/choices                              -       O
{study}/truth/import/discard                              -       O
{study}/truth/import/keep                                 -       O
{study}/truth/answers                                     O       -
{study}/truth/answers/file                                -       O
{study}/truth/answers/discard                             -       O
{study}/truth/answers/keep                                -       O
{study}/truth/round                                       O       O
{study}/truth/round/reassign                              -       O
{study}/truth/round/call-off                              -       O
{study}/truth/pairs                                       O       O
{study}/truth/pairs/{position}/remove                     -       O
{study}/truth/images/{position}?version=1                 O       -
{study}/truth/images/{position}/pixels                    O       -
{study}/annotate                                          T       -
{study}/annotate/desk                                     T       -
{study}/annotate/clicks                                   -       T
{study}/annotate/hand-in                                  -       T
{study}/annotate/images/{position}                        T       -

{draft}/                                                  OAT     -
{draft}/setup                                             O       -
{draft}/setup/title                                       O       O
{draft}/setup/consent                                     O       O
{draft}/setup/tutorial                                    O       O
{draft}/setup/tutorial/2/remove                           -       O
{draft}/setup/questions                                   O       O
{draft}/setup/questions/1/after                           O       O
{draft}/setup/count                                       O       O
{draft}/setup/design                                      O       O
{draft}/setup/answers                                     O       O
{draft}/setup/conditions                                  O       O
{draft}/setup/scans                                       O       O
{draft}/setup/ais                                         O       O
{draft}/setup/ai                                          O       O
{draft}/setup/ai/proposals                                O       -
{draft}/setup/ai/proposals/{position}                     O       -
{draft}/setup/ai/import                                   O       -
{draft}/setup/ai/import/files                             -       O
{draft}/setup/ai/import/choices                           -       O
{draft}/setup/ai/import/discard                           -       O
{draft}/setup/ai/import/keep                              -       O
{draft}/setup/images                                      O       O
{draft}/setup/images/{position}/thumbnail                 O       -
{draft}/setup/images/{position}/put-back                  -       O
{draft}/setup/pick                                        O       O
{draft}/setup/uploads                                     -       O
{draft}/setup/uploads/finish                              -       O
{draft}/setup/uploads/{upload}                            -       O
{draft}/setup/uploads/{upload}/discard                    -       O
{draft}/setup/files/{file}                                O       O
{draft}/setup/files/{file}/thumbnail                      O       -
{draft}/setup/files/{file}/tiles?tiles=0.0.0              O       -
{draft}/setup/read-whole                                  -       O
{draft}/setup/files/{file}/whole                          -       O
{draft}/setup/files/{file}/cancel                         -       O
{draft}/setup/files/{file}/regions/{region}/remove        -       O
{draft}/setup/files/{file}/remove                         -       O
{draft}/setup/launch                                      -       O
{draft}/setup/launch/cancel                               -       O
{draft}/setup/delete                                      -       O
{study}/setup/preview                                     -       O       open
{study}/setup/clone                                       -       O       open
{study}/setup/back-to-draft                               -       O
{study}/setup/study-file.zip                              O       -

{study}/team                                              OA      O       open
{study}/team/route                                        O       -
{routed}/                                                 OAT     -
{routed}/export.zip                                       OA      -
{routed}/counts                                           OA      -
{routed}/counts/case?name={case}                          OA      -
{routed}/counts/cells/{cell}                              OA      -
{routed}/counts/queues/{queue}                            -       O

/api/schema/                                              OATRXS  -
/api/v1/                                                  OATX    -
/api/v1/studies/                                          OATX    -
{api}/                                                    OA      -
{api}/readers/                                            OA      -
{api}/readers.csv                                         OA      -
{api}/readings/                                           OA      -
{api}/readings.csv                                        OA      -
{api}/marks/                                              OA      -
{api}/marks.csv                                           OA      -
{api}/events/                                             OA      -
{api}/events.csv                                          OA      -
{api}/stage_answers/                                      OA      -
{api}/stage_answers.csv                                   OA      -
{api}/images/                                             OA      -
{api}/images.csv                                          OA      -
{api}/truth/                                              OA      -
{api}/truth.csv                                           OA      -
{api}/equivocal/                                          OA      -
{api}/equivocal.csv                                       OA      -
{api}/ai/                                                 OA      -
{api}/ai.csv                                              OA      -
{api}/missing/                                            OA      -
{api}/missing.csv                                         OA      -
{api}/scores/                                             OA      -
{api}/scores.csv                                          OA      -
{api}/consents/                                           OA      -
{api}/consents.csv                                        OA      -
{api}/displays/                                           OA      -
{api}/displays.csv                                        OA      -
{api}/amendments/                                         OA      -
{api}/amendments.csv                                      OA      -
{named_api}/answers/                                      OA      -
{named_api}/answers.csv                                   OA      -
{named_api}/case_truth/                                   OA      -
{named_api}/case_truth.csv                                OA      -
{named_api}/advice/                                       OA      -
{named_api}/advice.csv                                    OA      -
{named_api}/scans/                                        OA      -
{named_api}/scans.csv                                     OA      -
{slides_api}/counting_areas/                              OA      -
{slides_api}/counting_areas.csv                           OA      -
{slides_api}/hot_spots/                                   OA      -
{slides_api}/hot_spots.csv                                OA      -
{slides_api}/truth_regions/                               OA      -
{slides_api}/truth_regions.csv                            OA      -
{routed_api}/routed_counts/                               OA      -
{routed_api}/routed_counts.csv                            OA      -
{routed_api}/routed_cells/                                OA      -
{routed_api}/routed_cells.csv                             OA      -
{routed_api}/routed_asks/                                 OA      -
{routed_api}/routed_asks.csv                              OA      -
{routed_api}/routed_decisions/                            OA      -
{routed_api}/routed_decisions.csv                         OA      -
{routed_api}/routed_queues/                               OA      -
{routed_api}/routed_queues.csv                            OA      -
{api}/files/export.json                                   OA      -
{api}/export.zip                                          OA      -
{api}/new-readers/                                        -       -
/api/v1/study-files/                                      -       -
/api/v1/study-files/parts/                                -       -

/read/enter                                               OATRXS  -
/read/preview                                             OATRXS  R
/read/leave                                               -       OATRXS
/read/                                                    R       R
/read/consent                                             R       R
/read/questionnaire                                       R       R
/read/display                                             R       R
/read/before                                              R       R
/read/tutorial                                            R       R
/read/ready                                               R       R
/read/block                                               R       R
/read/room                                                R       R
/read/after                                               R       R
/read/status                                              R       R
/read/start                                               -       R
/read/report/1                                            R       R
/read/withdraw                                            R       R
/read/video                                               R       -
/read/image/{reading}                                     R       -
/read/companion/{reading}                                 -       -
/read/example/{reading}/0/0/image                         R       -
/read/api/open                                            -       R
/read/api/events                                          -       R
/read/api/seen                                            -       R
/read/api/feedback/{practice}                             R       -
/read/api/cards/{reading}                                 R       -
/read/api/boxes/{reading}                                 R       -
/read/api/heat/{reading}                                  -       -
/read/queue                                               R       -
/read/queue/{ask}                                         R       -
/read/api/queue/open                                      -       R
/read/api/queue/decisions                                 -       R
"""


class Row(NamedTuple):
    address: str
    get: str
    post: str
    after_lock: str = ""

    @property
    def gaps(self):
        return {name for _, name, _, _ in Formatter().parse(self.address) if name}

    def url(self, names):
        return self.address.format(**{key: quote(str(value)) for key, value in names.items()})


ROWS = [Row(*line.split()) for line in TABLE.splitlines()[2:] if line]


def routes(patterns, prefix=""):
    for pattern in patterns:
        route = prefix + str(pattern.pattern).removeprefix("^")
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, route)
        else:
            yield route


def unlisted_routes(names):
    known = {resolve(urlsplit(row.url(names)).path).route for row in ROWS}
    every = routes(get_resolver().url_patterns)
    return [route for route in every if route not in known and not route.startswith("admin/")]
