"""One module for each dataset format. Its `read` yields the frames that it recognises, which may be none."""

from collections.abc import Callable, Iterable

from ml.datasets.formats import (
    cholecseg8k,
    class_folders,
    coco,
    cvat_masks,
    cvat_xml,
    endovis2015,
    endovis2017,
    endovis2018,
    plain_masks,
    roboflow_masks,
    yolo,
)
from ml.datasets.frames import Frame, ReadContext

READERS: dict[str, Callable[[ReadContext], Iterable[Frame]]] = {
    "class-folders": class_folders.read,
    "masks": plain_masks.read,
    "cvat-masks": cvat_masks.read,
    "cvat-xml": cvat_xml.read,
    "coco": coco.read,
    "yolo": yolo.read,
    "roboflow-masks": roboflow_masks.read,
    "cholecseg8k": cholecseg8k.read,
    "endovis2015": endovis2015.read,
    "endovis2017": endovis2017.read,
    "endovis2018": endovis2018.read,
}
