"""Changing events. A write passes through these modules in order:

1. `operations` takes the call and makes a value of it (`requests`).
2. `plan` decides whether it is allowed, on the live event (`editable`, `ownership`), and checks its values
   (`validation`, `wall_clock`).
3. `approval/` holds it if the user must agree, and carries out the user's answer.
4. `apply` sends it to the provider, records it, publishes the change (`deleted_events`) and warns of
   `overlaps`.
5. `history/` keeps what it replaced, follows up a write whose outcome is unknown, and undoes it.

`batch/` takes many requests through the same steps, and `move/` a move to another calendar.
`request_ids` keeps a repeated request from making a second event.

`difference` describes a write for the approval and undo lists, and `withholding` blanks it where the user may
no longer see the event.
"""
