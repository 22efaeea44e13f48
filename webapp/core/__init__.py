"""What all apps share: the API's base classes, errors, pagination, middleware and file storage."""
