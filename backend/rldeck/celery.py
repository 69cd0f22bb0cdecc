"""Where Celery's own tools find the app: `celery -A rldeck inspect active`."""

from rldeck.settings import Settings
from rldeck.store.broker import create_app

app = create_app(Settings())
