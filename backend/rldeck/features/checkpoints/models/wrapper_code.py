"""The built-in wrappers as text for a snippet, whose reader may have Gymnasium and no rldeck.

They give the observations of `rldeck_engine.envs.wrappers`, and the tests hold the two together.
"""

SCORE = '''class Score(gym.Wrapper):
    """The environment's own return, beneath wrappers that change rewards or end episodes early."""

    total = final = None

    def step(self, action):
        result = self.env.step(action)
        self.total = (self.total or 0.0) + result[1]
        return result

    def reset(self, **options):
        if self.final is None:
            self.final = self.total
        return self.env.reset(**options)
'''

SINGLE = '''class Single(gym.Env):
    """One copy of an environment that has only a vector form."""

    def __init__(self, id, **kwargs):
        self.vector = gym.make_vec(id, 1, "vector_entry_point", **kwargs)
        self.observation_space = self.vector.single_observation_space
        self.action_space = self.vector.single_action_space
        if hasattr(self.vector, "action_masks"):
            self.action_masks = lambda: self.vector.action_masks()[0]

    def only(self, obs):
        return next(gym.vector.utils.iterate(gym.vector.utils.batch_space(self.observation_space), obs))

    def reset(self, **options):
        obs, info = self.vector.reset(**options)
        return self.only(obs), {key: info[key][0] for key in info if key == "action_mask"}

    def step(self, action):
        obs, [reward], [terminated], [truncated], info = self.vector.step(np.array([action]))
        info = {key: info[key][0] for key in info if key == "action_mask"}
        return self.only(obs), float(reward), bool(terminated), bool(truncated), info
'''

MASKS = '''def masks_of(env, obs, info):
    """Which actions are valid, wherever the environment keeps that."""
    if env.has_wrapper_attr("action_masks"):
        mask = env.get_wrapper_attr("action_masks")
    else:
        mask = (obs if isinstance(obs, dict) and "action_mask" in obs else info)["action_mask"]
    return np.concatenate(list(mask() if callable(mask) else mask), axis=None).astype(bool)


class Masks(gym.Wrapper):
    def reset(self, **options):
        self.obs, self.info = self.env.reset(**options)
        return self.obs, self.info

    def step(self, action):
        self.obs, reward, terminated, truncated, self.info = self.env.step(action)
        return self.obs, reward, terminated, truncated, self.info

    def action_masks(self):
        return masks_of(self.env, self.obs, self.info)
'''

NO_VELOCITY = """class NoVelocity(gym.ObservationWrapper):
    def __init__(self, env, places):
        super().__init__(env)
        self.mask = np.ones(env.observation_space.shape, env.observation_space.dtype)
        self.mask[places] = 0

    def observation(self, obs):
        return obs * self.mask
"""

FRAME_SKIP = """class FrameSkip(gym.Wrapper):
    def __init__(self, env, skip):
        super().__init__(env)
        self.skip = skip

    def step(self, action):
        total = 0.0
        for _ in range(self.skip):
            obs, reward, terminated, truncated, info = self.env.step(action)
            total += reward
            if terminated or truncated:
                break
        return obs, total, terminated, truncated, info
"""

MASKED_FRAME_SKIP = (
    FRAME_SKIP.replace("or truncated:", "or truncated or not self.is_valid(action, obs, info):")
    + """
    def is_valid(self, action, obs, info):
        space = self.action_space
        sizes = np.ravel(space.nvec if hasattr(space, "nvec") else space.n)
        return masks_of(self.env, obs, info)[sizes.cumsum() - sizes + np.ravel(action - space.start)].all()
"""
)

VECTORS = """def vector_of(obs):
    return obs["observation"] if isinstance(obs, dict | gym.spaces.Dict) else obs


def join(parts):
    return np.concatenate(parts, axis=None).astype("float32")


def with_vector(obs, parts):
    return {**obs, "observation": join(parts)} if isinstance(obs, dict) else join(parts)


def with_bounds(space, lows, highs):
    box = gym.spaces.Box(join(lows), join(highs))
    if isinstance(space, gym.spaces.Dict):
        return gym.spaces.Dict(list({**space.spaces, "observation": box}.items()))
    return box
"""

TIME_FEATURE = """class TimeFeature(gym.ObservationWrapper):
    def __init__(self, env, limit):
        super().__init__(env)
        box = vector_of(env.observation_space)
        self.observation_space = with_bounds(env.observation_space, [box.low, 0], [box.high, 1])
        self.limit = limit

    def reset(self, **options):
        self.steps = -1
        return super().reset(**options)

    def observation(self, obs):
        self.steps += 1
        return with_vector(obs, [vector_of(obs), 1 - self.steps / self.limit])
"""

HISTORY = """class History(gym.ObservationWrapper):
    def __init__(self, env, horizon):
        super().__init__(env)
        self.boxes = [vector_of(env.observation_space)] * horizon + [env.action_space] * horizon
        lows, highs = [box.low for box in self.boxes], [box.high for box in self.boxes]
        self.observation_space = with_bounds(env.observation_space, lows, highs)
        self.horizon = horizon

    def reset(self, **options):
        zeros = [np.zeros(box.shape) for box in self.boxes]
        self.vectors, self.actions = zeros[: self.horizon], zeros[self.horizon :]
        return super().reset(**options)

    def step(self, action):
        self.actions = [*self.actions[1:], np.array(action)]
        return super().step(action)

    def observation(self, obs):
        self.vectors = [*self.vectors[1:], np.array(vector_of(obs))]
        return with_vector(obs, self.vectors + self.actions)
"""

ATARI = '''class Atari(gym.Wrapper):
    """The frames of training. Gymnasium's AtariPreprocessing gives others, and never presses FIRE."""

    def __init__(
        self, env, noop_max, frame_skip, screen_size, terminal_on_life_loss, action_repeat_probability
    ):
        super().__init__(env)
        self.observation_space = gym.spaces.Box(0, 255, (screen_size, screen_size, 1), np.uint8)
        self.noop_max, self.skip, self.sticky = noop_max, frame_skip, action_repeat_probability
        self.ale, self.by_lives, self.life_lost = env.unwrapped.ale, terminal_on_life_loss, False

    def press(self, action):
        if not self.sticky or self.np_random.random() >= self.sticky:
            self.held = int(action)
        return self.env.step(self.held)

    def step(self, action):
        lives, total = self.ale.lives(), 0.0
        for left in reversed(range(self.skip)):
            _, reward, terminated, truncated, info = self.press(action)
            total += reward
            if left < 2:
                self.screens[left] = self.ale.getScreenRGB()
            if terminated or truncated:
                break
        self.life_lost = self.by_lives and 0 < self.ale.lives() < lives and not (terminated or truncated)
        return self.frame(), total, terminated or self.life_lost, truncated, info

    def reset(self, **options):
        self.next_life(**options)
        for action in (1, 2) if "FIRE" in self.unwrapped.get_action_meanings() else ():
            if any(self.step(action)[2:4]):
                self.next_life()
        return self.frame(), {}

    def next_life(self, **options):
        plays_on = self.life_lost and (not any(self.step(0)[2:4]) or self.life_lost)
        self.life_lost = False
        if not plays_on:
            self.env.reset(**options)
            self.held = 0
            for _ in range(self.np_random.integers(1, self.noop_max + 1) if self.noop_max else 0):
                self.press(0)
            self.screens = [self.ale.getScreenRGB()] * min(self.skip, 2)

    def frame(self):
        grey = cv2.cvtColor(np.max(self.screens, axis=0), cv2.COLOR_RGB2GRAY)
        return cv2.resize(grey, self.observation_space.shape[:2], interpolation=cv2.INTER_AREA)[:, :, None]
'''
