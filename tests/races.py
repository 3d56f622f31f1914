"""Two requests that overlap in a set order, each on a connection of its own."""

from concurrent.futures import ThreadPoolExecutor, wait

from django.db import connection, transaction

from tests.waiting import wait_for


def overlap(first, second, *, then=lambda: None):
    """`first` runs; `second` gets as far as it can; `then` runs in the transaction of `first`.

    Returns what `second` returns, or raises what it raises.
    """
    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            first()
            other = pool.submit(on_its_own_connection, second)
            if connection.vendor == "postgresql":
                wait_for(lambda: other.done() or someone_waits())
            else:
                wait([other], timeout=0.1)  # SQLite does not say who waits.
            then()
        return other.result()


def on_its_own_connection(work):
    try:
        return work()
    finally:
        connection.close()


def someone_waits():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()
