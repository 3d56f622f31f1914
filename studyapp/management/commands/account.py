from django.utils import timezone

from studyapp.management.base import Group, Options
from studyapp.management.installation import migrate, operator
from studyapp.services.accounts import second_factor_reset


class Command(Group):
    help = "Help someone who cannot sign in."

    def add_subcommands(self) -> None:
        summary = "Remove an account's second factor and recovery codes, and sign it out."
        self.subcommand("reset-factor", self.reset_factor, summary).add_argument("username")

    def reset_factor(self, options: Options) -> None:
        migrate()
        second_factor_reset(username=options["username"], by=operator(), now=timezone.now())
        self.stdout.write(
            f"{options['username']} is signed out, and can set up a new second factor after "
            "signing in."
        )
