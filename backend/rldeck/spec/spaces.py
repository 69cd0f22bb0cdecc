"""Fitting a spec to its observation and action spaces."""

from collections.abc import Iterator

from rldeck.spec.algorithms import BUILT_IN_ALGORITHMS
from rldeck.spec.catalogue import SPACE_NAMES, SpaceInfo
from rldeck.spec.errors import FieldError, SpecError, show, suggest
from rldeck.spec.hyperparams import Hyperparams, OffPolicyHyperparams, Policy
from rldeck.spec.policies import EXTRACTORS
from rldeck.spec.submission import Spec

MIN_IMAGE_SIDE = 36  # what the three convolutions of `nature_cnn` reduce to one pixel
GOAL_KEYS = ("observation", "achieved_goal", "desired_goal")


def fit_spaces(spec: Spec, observation: SpaceInfo, action: SpaceInfo) -> Spec:
    """Fill in the policy, extractor and layers, given the spaces after wrappers and frame stacking.

    Raises `SpecError` where the spec does not fit them.
    """
    if spec.hyperparams.policy == "auto":
        spec = with_policy(spec, _natural_policy(spec.hyperparams, observation))
    else:
        spec = with_policy(spec, spec.hyperparams.policy)
    errors = [
        *action_errors(spec.algo, type(spec.hyperparams), spec.env_id, action),
        *_exploration_errors(spec, action),
        *_policy_errors(spec, observation),
        *_dict_errors(spec.hyperparams, observation),
    ]
    if errors:
        raise SpecError(errors)
    return spec


def with_policy(spec: Spec, policy: Policy) -> Spec:
    """The spec with this policy, and with its extractor and layers where none are given."""
    kwargs = spec.hyperparams.policy_kwargs
    extractor = kwargs.features_extractor_class or spec.hyperparams.policy_extractors[policy]
    net_arch = kwargs.net_arch or kwargs.default_net_arch(extractor)
    kwargs = kwargs.model_copy(update={"features_extractor_class": extractor, "net_arch": net_arch})
    hyperparams = spec.hyperparams.model_copy(update={"policy": policy, "policy_kwargs": kwargs})
    return spec.model_copy(update={"hyperparams": hyperparams})


def _natural_policy(hyperparams: Hyperparams, observation: SpaceInfo) -> Policy:
    if observation.kind in ("dict", "tuple"):
        return "MultiInputPolicy"
    extractor = hyperparams.policy_kwargs.features_extractor_class
    if not observation.is_image or extractor == "flatten":
        return "MlpPolicy"
    return "CnnPolicy" if extractor or not _too_small(observation) else "MlpPolicy"


def _too_small(image: SpaceInfo) -> bool:
    return min(image.image_shape[1:]) < MIN_IMAGE_SIDE


def action_errors(
    algo: str, model: type[Hyperparams], env_id: str, action: SpaceInfo
) -> Iterator[FieldError]:
    kinds = model.action_spaces
    if action.kind not in kinds:
        fitting = [name for name, each in BUILT_IN_ALGORITHMS.items() if action.kind in each.action_spaces]
        if not fitting:
            yield FieldError("env_id", f"{env_id} has {action} actions, which no algorithm here supports.")
            return
        needed = " or ".join(SPACE_NAMES[kind] for kind in kinds)
        message = (
            f"{algo} needs {needed} actions, and {env_id} has {action}. These fit: {', '.join(fitting)}."
        )
        yield FieldError("algo", message)
    elif model.needs_bounded_actions and (obstacle := squashing_obstacle(algo, env_id, action)):
        yield FieldError("algo", f"{obstacle}, or use ppo, which only clips its actions.")


def squashing_obstacle(who: str, env_id: str, action: SpaceInfo) -> str | None:
    """Why a policy's output cannot be stretched from [-1, 1] to these bounds. The last sentence is open."""
    if not action.bounded:
        fault = f"needs finite bounds on actions, and those of {env_id} are infinite"
    elif action.huge_bounds:
        fault = (
            f"spreads its actions over their bounds, and those of {env_id} are too large for that: "
            f"from {action.huge_bounds[0]:.2g} to {action.huge_bounds[1]:.2g}"
        )
    else:
        return None
    return f"{who} {fault}. Give action_space the bounds that matter, such as -1 to 1 with a scale in step()"


def _exploration_errors(spec: Spec, action: SpaceInfo) -> Iterator[FieldError]:
    hyperparams = spec.hyperparams
    if hyperparams.uses_sde and action.kind != "box":
        yield FieldError("hyperparams.use_sde", f"gSDE needs Box actions, and these are {action}.")
    squashes = hyperparams.policy_kwargs.squashes_actions and action.kind == "box"
    if squashes and (obstacle := squashing_obstacle("It", spec.env_id, action)):
        yield FieldError("hyperparams.policy_kwargs.squash_output", f"{obstacle}, or set this to false.")


def _policy_errors(spec: Spec, observation: SpaceInfo) -> Iterator[FieldError]:
    if any(leaf.kind == "other" for leaf in observation.leaves):
        message = f"No policy can read {observation}. Add a wrapper such as select_key or minigrid_flat."
        yield FieldError("hyperparams.env_wrapper", message)
        return
    policy, kwargs = spec.hyperparams.policy, spec.hyperparams.policy_kwargs
    extractor = kwargs.features_extractor_class
    field = "hyperparams.policy"
    if extractor != spec.hyperparams.policy_extractors[policy]:
        field = "hyperparams.policy_kwargs.features_extractor_class"
    if extractor not in EXTRACTORS:
        return
    composite = observation.kind in ("dict", "tuple")
    # Without `normalize_images`, floats that are already scaled count as an image.
    scaled = not kwargs.normalize_images and observation.kind == "box" and len(observation.shape) == 3
    fits = {
        # A Tuple of numbers reads the same either way.
        "flatten": observation.kind != "dict",
        "nature_cnn": observation.is_image or scaled,
        "combined": composite,
    }
    if not fits[extractor]:
        better = "MultiInputPolicy" if composite else "CnnPolicy" if observation.is_image else "MlpPolicy"
        name = policy if field == "hyperparams.policy" else extractor
        advice = _picture_advice(observation) if extractor == "nature_cnn" else ""
        yield FieldError(field, f"{name} cannot read {observation}. Use {better}, or leave it out.{advice}")
    elif extractor == "nature_cnn" and not observation.is_image:
        if min(observation.shape[1:]) < MIN_IMAGE_SIDE:
            yield FieldError(
                field,
                f"The CNN needs scaled images to have their channels first, and at least {MIN_IMAGE_SIDE} by "
                f"{MIN_IMAGE_SIDE} pixels. The observations are {observation}.",
            )
    elif extractor != "flatten" and any(leaf.is_image and _too_small(leaf) for leaf in observation.leaves):
        yield FieldError(
            field,
            f"The CNN needs images of at least {MIN_IMAGE_SIDE} by {MIN_IMAGE_SIDE} pixels, and the "
            f"observations are {observation}. Add the resize or flat_obs wrapper.",
        )


def _picture_advice(observation: SpaceInfo) -> str:
    """For a Box that may be meant as an image."""
    shape = observation.shape
    if observation.kind != "box" or len(shape) not in (2, 3):
        return ""
    axis = f", with a channel axis, as in {(*shape, 1)}" if len(shape) == 2 else ""
    return (
        f" An image is a Box of uint8 from 0 to 255{axis}. For one of floats that are scaled already, "
        "of shape (channels, height, width), set policy_kwargs.normalize_images to false."
    )


def _dict_errors(hyperparams: Hyperparams, observation: SpaceInfo) -> Iterator[FieldError]:
    hindsight = isinstance(hyperparams, OffPolicyHyperparams) and hyperparams.her
    if hindsight and not set(GOAL_KEYS) <= observation.spaces.keys():
        yield FieldError(
            "hyperparams.replay_buffer_class",
            "Hindsight replay needs a goal environment, whose observations are a Dict of "
            f"{', '.join(GOAL_KEYS)}. These are {observation}.",
        )
    for key in (hyperparams.normalize and hyperparams.normalize.norm_obs_keys) or ():
        if key not in observation.spaces:
            message = f"The observations have no key {show(key)}.{suggest(key, observation.spaces)}"
            yield FieldError("hyperparams.normalize.norm_obs_keys", message)
