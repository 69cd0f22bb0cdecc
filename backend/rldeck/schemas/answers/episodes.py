"""One episode of an evaluation, step by step."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from rldeck.schemas.base import Number, Open, View
from rldeck.schemas.vocabulary import CheckpointKind

_ByChoice = Annotated[
    list[list[Number]], Field(default=[], description="A column for each of `choices`, or else empty.")
]


class PartView(View):
    """An array of the observation, or the action."""

    key: str = Field(description="In a Dict or a Tuple, with dots between nested keys. Otherwise empty.")
    shape: list[int]
    kind: Open[Literal["continuous", "discrete", "picture"]]
    names: list[str] = Field(description="One for each value, in row-major order, where they have names.")
    given: bool = Field(description="False where null stands in its place: a picture, or one too large.")
    packed: str | None = Field(
        default=None,
        description="With `packed`: in Base64, each value's little-endian float32 for all steps.",
    )


class ChoiceView(View):
    """An option of a discrete action."""

    name: str
    component: int = Field(description="Which of the action's values it is an option of.")
    value: int


class EpisodeView(View):
    """Each list has an entry for each action that the agent took, or none if there is nothing of the kind."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    evaluation_id: str
    index: int
    run_id: str = Field(description="Whose checkpoint has played it.")
    checkpoint: Open[CheckpointKind]
    checkpoint_step: int
    origin: Open[Literal["recorded", "replayed", "played"]] = Field(
        description="`recorded` as it was scored, `replayed` from its seed and found to be the same, or "
        "`played` from the same start by the checkpoint that was asked for."
    )
    return_: Number = Field(alias="return")
    length: int = Field(description="The agent's steps. An evaluation's `lengths` count skipped frames too.")
    observation: list[Any] = Field(
        description="What the agent acted on, after the wrappers and before stacking and normalisation. "
        "A Dict or a Tuple is an object with the keys of `observation_parts`."
    )
    final_observation: Any = Field(description="What the episode ended in.")
    action: list[Any]
    reward: list[Number] = Field(description="The bare environment's. They add up to `return`.")
    wrapped_reward: list[Number] = Field(
        default=[], description="What the agent was paid instead, where wrappers change the reward."
    )
    terminated: list[bool] = Field(description="It is also true where a life was lost, and the game went on.")
    truncated: list[bool]
    value: list[Number] = Field(
        default=[], description="The critic's, of the state or the action taken, in the reward's own units."
    )
    discounted_return: list[Number] = Field(description="What really followed, from that step's reward on.")
    gamma: float = Field(description="The algorithm's discount, or 1 if it has none.")
    probabilities: _ByChoice
    q_values: _ByChoice
    mask: list[list[bool]] = Field(default=[], description="Which of `choices` the agent was allowed.")
    info: dict[str, list[Any]] = Field(description="By dotted key. Null where a step did not give it.")
    observation_parts: list[PartView]
    action_part: PartView
    choices: list[ChoiceView]
    renders: bool = Field(description="Whether the environment can draw a video of it.")
    single_instance: bool = Field(description="Whether a video's environment would be in a training's way.")
    fps: float = Field(description="Steps a second, at the environment's pace and in the MP4.")
    notes: list[str]
