from rldeck.schemas.base import Page
from rldeck.spec import EnvInfo
from rldeck.spec.environments import MissingFamily


class Environments(Page[EnvInfo]):
    missing: list[MissingFamily]
