"""Why annotations cannot be read or written, in words fit to show to whoever asked."""


class AnnotationError(ValueError):
    status = 422
    code = "invalid_annotation"


class ConflictError(AnnotationError):
    """Someone else changed the annotation after the writer last read it."""

    status = 409
    code = "annotation_conflict"


class TooLargeError(AnnotationError):
    status = 413
    code = "too_large"


class StoreError(AnnotationError):
    """The database is locked, damaged, on a full disk or from a later release."""

    status = 503
    code = "annotations_unavailable"
