from rldeck.spec import BUILT_IN_ALGORITHMS

SB3_ALGOS = [name for name, model in BUILT_IN_ALGORITHMS.items() if model.sb3_class]
"""Those that SB3 or sb3-contrib has, and so RL Zoo too."""
