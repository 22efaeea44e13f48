from django.urls import path

from webapp.training import views

urlpatterns = [
    path("training/", views.run_list, name="runs"),
    path("training/new/", views.new_run, name="new-run"),
    path("training/<uuid:pk>/", views.run_page, name="run"),
]
