"""What a request is told when the database or the disk fails under it."""

from django.utils.deprecation import MiddlewareMixin


class ExplainOutages(MiddlewareMixin):
    pass
