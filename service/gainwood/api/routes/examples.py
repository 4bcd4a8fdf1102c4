"""The table of the examples in /docs. Run in the order of the page, they work as they stand."""

from typing import Any

ALIAS = "example"
LOANS: dict[str, Any] = {
    "columns": ["age", "has_job", "owns_house", "credit", "approved"],
    "rows": [
        ["young", "no", "no", "fair", "no"],
        ["young", "no", "no", "good", "no"],
        ["young", "yes", "no", "good", "yes"],
        ["young", "yes", "yes", "fair", "yes"],
        ["middle", "no", "no", "fair", "no"],
        ["middle", "no", "yes", "excellent", "yes"],
        ["old", "no", "yes", "good", "yes"],
        ["old", "yes", "no", "excellent", "yes"],
        ["old", "no", "no", "fair", "no"],
    ],
}
APPLICANT: dict[str, Any] = {"rows": [{"age": "young", "has_job": "yes", "owns_house": "no", "credit": "good"}]}
