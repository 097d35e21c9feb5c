"""SAC in NumPy and float64, with gradients by finite differences, to check the real one against."""

import numpy as np
from scipy.stats import norm


def forward(weights, network, x):
    for layer in ("hidden.0", "hidden.1"):
        x = np.maximum(
            x @ weights[f"{network}.{layer}.weight"] + weights[f"{network}.{layer}.bias"], 0
        )
    return x @ weights[f"{network}.output.weight"] + weights[f"{network}.output.bias"]


def policy(weights, observation, noise):
    mean, u = np.split(forward(weights, "actor", observation), 2, axis=1)
    std = np.exp(-10 + 12 * (np.tanh(u) + 1) / 2)
    z = mean + std * noise
    return np.tanh(z), (norm.logpdf(z, mean, std) + 2 * np.log(np.cosh(z))).sum(1)


def both_q(weights, observation, action):
    pair = np.hstack([observation, action])
    return np.array([forward(weights, name, pair)[:, 0] for name in ("critic_1", "critic_2")])


class SlowSac:
    def __init__(self, weights, learning_rate, l2):
        self.weights = {name: np.array(x, float) for name, x in weights.items()}
        self.targets = {n: x.copy() for n, x in self.weights.items() if n.startswith("critic")}
        self.first = dict.fromkeys(weights, 0.0)
        self.second = dict.fromkeys(weights, 0.0)
        self.learning_rate, self.l2, self.count = learning_rate, l2, 0

    def update(self, batch, next_noise, noise):
        w, self.count = self.weights, self.count + 1
        alpha = np.exp(w["temperature"])
        action, log_density = policy(w, batch.next_observation, next_noise)
        value = both_q(self.targets, batch.next_observation, action).min(0) - alpha * log_density
        y = batch.reward + batch.discount * value

        def critic_loss():
            return ((both_q(w, batch.observation, batch.action) - y) ** 2).sum(0).mean()

        def actor_loss():
            action, log_density = policy(w, batch.observation, noise)
            return (alpha * log_density - both_q(w, batch.observation, action).min(0)).mean()

        entropy = -policy(w, batch.observation, noise)[1].mean()
        losses = {"entropy": entropy, "critic_loss": self.descend("critic", critic_loss)}
        for name, target in self.targets.items():
            self.targets[name] = 0.995 * target + 0.005 * w[name]
        losses["actor_loss"] = self.descend("actor", actor_loss)
        wanted = -noise.shape[1] / 2
        self.descend("temperature", lambda: np.exp(w["temperature"]) * (entropy - wanted))
        return losses

    def descend(self, prefix, plain_loss):
        names = [name for name in self.weights if name.startswith(prefix)]

        def loss():
            squares = sum((self.weights[n] ** 2).sum() for n in names if n.endswith("weight"))
            return plain_loss() + self.l2 * squares

        before = loss()
        for name, slope in {n: _slope(loss, self.weights[n]) for n in names}.items():
            self.first[name] = 0.9 * self.first[name] + 0.1 * slope
            self.second[name] = 0.999 * self.second[name] + 0.001 * slope**2
            first = self.first[name] / (1 - 0.9**self.count)
            second = self.second[name] / (1 - 0.999**self.count)
            self.weights[name] -= self.learning_rate * first / (np.sqrt(second) + 1e-8)
        return before


def _slope(loss, array, step=1e-6):
    slope = np.zeros_like(array)
    for index in np.ndindex(array.shape):
        middle = array[index]
        array[index] = middle + step
        above = loss()
        array[index] = middle - step
        slope[index] = (above - loss()) / (2 * step)
        array[index] = middle
    return slope
