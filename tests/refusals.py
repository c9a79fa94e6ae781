"""The one reason for which a test may skip in CI."""

REFUSED = "the hub refused a model: "
