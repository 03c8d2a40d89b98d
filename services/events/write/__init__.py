"""Changing events. A write passes through these modules in order:

1. `operations` takes the call and makes a value of it (`requests`). `moving` does so for a move.
2. `plan` decides whether it is allowed, on the live event (`editable`, `ownership`), and checks its values
   (`validation`, `wall_clock`).
3. `approvals` holds it if the user must agree, and `decisions` carries out the user's answer (`approved`).
4. `apply` sends it to the provider, records it, publishes the change (`deleted_events`) and warns of
   `overlaps`. `unconfirmed` follows up a write whose outcome is unknown.
5. `undo` puts back what `undo_records` kept. `own_undo` lets an assistant do so, by the id from `change_ids`.

`batches` takes many requests through the same steps (`batch_checks`, `batch_overlaps`).
`request_ids` keeps a repeated request from making a second event.

`difference` describes a write for the approval and undo lists, and `withholding` blanks it where the user may
no longer see the event.
"""
