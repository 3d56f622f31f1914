"""A team that was never trained. It imports nothing, so a benchmark can use it in any checkout."""


def made_up_team(study, members, now):
    version = study.team_versions.create(
        number=study.team_versions.count() + 1,
        made_at=now,
        size=0,
        members=[reader.pk for reader in members],
        folds={},
        report={"model": {"hash": "made-up"}},
        accepted=True,
    )
    version.readers.set(members)
    return version
