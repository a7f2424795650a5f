"""Keeps a state safe: in a backend, under a lock, with a journal and a history.

`opening` makes a `Store`, which is all that most callers need. It is made of:

    backends/       the state as bytes, and the lock, in one kind of service each
    codec           snapshots and journal entries to bytes and back; nothing else here encodes one
    locking         waiting for the lock, and letting it go
    snapshots       reading the stored snapshot, and writing the next
    history         earlier snapshots on this machine
    journal         the log of an apply; `journal_entries` is what it says, `journal_file` where it is kept
    recovery        what a journal that was left behind adds to the state

`journaling` is the recorder that an apply writes through. `saved_backend` and `migration` serve `init`.
"""
