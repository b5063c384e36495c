"""What a way of playing is worth: a `review` by a guide, or the `exact` best response."""
