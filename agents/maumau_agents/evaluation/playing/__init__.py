"""A `schedule` cuts a run into jobs, which the `arena` plays here or, by `dispatch`, elsewhere."""
