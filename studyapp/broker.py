"""Celery on Redis. A message is only a job's id: losing or repeating one does no harm."""

import os

from celery import Celery
from django.conf import settings
from kombu.exceptions import OperationalError
from redis import RedisError

RUN_JOB = "metaphase.run_job"
# A page waits on a delivery, and the job is safe in its row, so a silent Redis gets little time.
_IMPATIENT = {"socket_connect_timeout": 2, "socket_timeout": 2, "max_retries": 0}

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "studyapp.settings")
app = Celery("metaphase")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.broker_transport_options = {
    # Without these, a worker waits for ever on a Redis whose machine has vanished.
    "socket_connect_timeout": 10,
    "socket_timeout": 30,
    # Leases do this work. Kombu can crash a worker when it hands a message back to a dead Redis.
    "ack_emulation": False,
}
app.conf.worker_enable_remote_control = False
# It cancels only tasks that are acknowledged late, and ours is not. Unset, Celery warns each time.
app.conf.worker_cancel_long_running_tasks_on_connection_loss = True


def deliver(job_id: int, queue: str) -> bool:
    """False if Redis did not take it. Without Redis, a worker finds it in the table."""
    if settings.REDIS_URL:
        try:
            with app.connection_for_write(transport_options=_IMPATIENT) as line:
                app.send_task(RUN_JOB, args=[job_id], queue=queue, retry=False, connection=line)
        except (OperationalError, RedisError, OSError):
            return False
    return True
