"""What is kept about the experiments that scripts log to."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from rldeck.store.tables.base import Base


class LoggedExperiment(Base):
    """Scripts that give one name make an experiment for each of their settings."""

    __tablename__ = "logged_experiments"

    experiment_id: Mapped[str] = mapped_column(
        ForeignKey("experiments.id", ondelete="CASCADE"), primary_key=True
    )
    given_name: Mapped[str]  # by the scripts
    made_name: Mapped[str]  # an experiment that is called otherwise was renamed by a user, and is left alone
