"""A tree in other forms, and back."""

from gainwood.api.routes.exports.routes import router

__all__ = ["router"]
