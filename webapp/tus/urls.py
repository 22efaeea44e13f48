from rest_framework.routers import SimpleRouter

from webapp.tus.api import UploadViewSet

router = SimpleRouter()
router.register("uploads", UploadViewSet, "upload")

endpoints = router.urls
