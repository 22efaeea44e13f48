from django.apps import AppConfig
from django.contrib.auth import signals


class AuditConfig(AppConfig):
    name = "webapp.audit"

    def ready(self) -> None:
        from webapp.audit import logins

        signals.user_logged_in.connect(logins.logged_in)
        signals.user_logged_out.connect(logins.logged_out)
        signals.user_login_failed.connect(logins.failed)
