from django.urls import path

from studyapp.pages.power import plan

of_a_study = [path("size/", plan.power_page, name="power")]
