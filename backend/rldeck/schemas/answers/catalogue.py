from pydantic import Field

from rldeck.schemas.base import Page, Time, View
from rldeck.spec import EnvInfo
from rldeck.spec.env_report import EnvReport
from rldeck.spec.environments import MissingFamily


class Environments(Page[EnvInfo]):
    missing: list[MissingFamily]


class PluginEnvironment(View):
    id: str
    required_kwargs: list[str]
    single_instance: bool = Field(description="Whether it says that it allows only one instance.")


class WorkerPlugin(View):
    name: str
    location: str = Field(description="Its file on the workers, or the name of an installed module.")
    digest: str = Field(description="Of the last version that loaded, which the other fields describe.")
    saved_at: Time
    error: str | None = Field(description="Why it does not load now, with file and line.")
    registers: list[str] = Field(description="Names with their kind, such as `env:Mine-v0`.")
    environments: list[PluginEnvironment]
    workers: list[str] = Field(description="The ids of the live workers that have it.")


class EnvironmentCheck(View):
    report: EnvReport
    checked_at: Time
