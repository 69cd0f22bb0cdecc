"""Keep the standings of a study, and take pauses out of its trials' times"""

from collections import defaultdict

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_trials = sa.table(
    "trials",
    sa.column("experiment_id"),
    sa.column("evaluations", sa.JSON),
    sa.column("outcome"),
    sa.column("seconds"),
)
_runs = sa.table("runs", *map(sa.column, ("experiment_id", "seed", "attempt", "training_seconds")))


def upgrade() -> None:
    op.add_column("studies", sa.Column("standings", sa.JSON(none_as_null=True), nullable=True))

    # Only a trial that was started again, or was cancelled, can have stood still.
    connection = op.get_bind()
    ended = sa.select(_runs, _trials.c.evaluations, _trials.c.outcome).where(
        _runs.c.experiment_id == _trials.c.experiment_id, _trials.c.seconds.is_not(None)
    )
    seconds: dict[str, float] = defaultdict(float)
    interrupted = set()
    for run in connection.execute(ended):
        if str(run.seed) in run.evaluations:
            seconds[run.experiment_id] += run.training_seconds or 0.0
            if run.attempt > 1 or run.outcome == "cancelled":
                interrupted.add(run.experiment_id)
    for key in interrupted:
        connection.execute(
            _trials.update().where(_trials.c.experiment_id == key).values(seconds=seconds[key])
        )
