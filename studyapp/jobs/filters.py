"""The template filter of the job panel."""

from django import template

from studyapp.jobs.selectors.waiting import wait_of

register = template.Library()
register.filter(wait_of)
