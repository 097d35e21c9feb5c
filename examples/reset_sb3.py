"""Resets and diagnostics in Stable-Baselines3."""

from stable_baselines3 import SAC

from primacy.resets import Reset
from primacy.resets.sb3 import ResetCallback, diagnose

model = SAC("MlpPolicy", "Pendulum-v1", batch_size=32, policy_kwargs={"net_arch": [32, 32]}, seed=0)

callback = ResetCallback(Reset(every=150, last_layers=1))
print(callback.preview(model))
model.learn(200, callback=callback)

print(diagnose(model).advice())
