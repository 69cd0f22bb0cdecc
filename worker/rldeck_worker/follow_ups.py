"""Work that is queued when a training ends, in the transaction that ends it."""

from sqlalchemy.orm import Session

from rldeck.features.checkpoints.evaluations.service import order_rescore
from rldeck.features.checkpoints.videos.service import order_automatic
from rldeck.store.tables import Run


def after_training(session: Session, run_id: str) -> None:
    """The run is `finished` or `failed`, and its experiment's status is up to date."""
    run = session.get_one(Run, run_id)
    order_rescore(session, run)
    order_automatic(session, run.experiment)
