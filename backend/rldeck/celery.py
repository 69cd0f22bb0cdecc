"""Where Celery's own tools find the app: `celery -A rldeck inspect active`."""

import sys

from rldeck.settings import Settings
from rldeck.store.broker import create_app

if not (_settings := Settings()).broker_url:
    sys.exit("Celery's tools need Redis: set RLDECK_BROKER_URL. The embedded broker has no remote control.")
app = create_app(_settings)
