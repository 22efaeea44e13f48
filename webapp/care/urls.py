from django.urls import path

from webapp.care import metrics, views

endpoints = [path("metrics/", metrics.MetricsView.as_view(), name="metrics")]
urlpatterns = [
    path("jobs/", views.job_list, name="jobs"),
    path("jobs/<uuid:pk>/", views.job_page, name="job"),
    path("workers/", views.workers, name="workers"),
]
